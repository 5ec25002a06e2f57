package preflight

import (
	"context"
	"strings"

	"github.com/sluice-data/sluice/shared/catalog"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/store/s3"
)

func (p part) useCatalog(ctx context.Context) {
	config, err := s3.LoadConfig(ctx, job.AWSOptions(p.access))
	if err != nil {
		p.tried(ctx, "read the AWS settings", err)
		return
	}
	glue, t := catalog.NewGlue(config), job.Describe(p.pipeline, p.pipeline.Output, nil)
	if bound, err := p.pipeline.Resolve(); err == nil { // or else the first file settles the columns
		t = job.Describe(p.pipeline, bound.Output, bound.Program.Schema())
	}
	tried := func(what string, err error, actions ...string) {
		if err == nil { // only a denial is worth asking who the caller is
			p.tried(ctx, what, nil)
			return
		}
		arn := func(resource string) string {
			return p.arn("glue", config.Region, p.grantee(ctx).account, strings.ToLower(resource))
		}
		p.tried(ctx, what, err, allow([]string{arn("catalog"), arn("database/" + t.Database), arn("table/" + t.Database + "/" + t.Name)}, actions...))
	}
	exists, err := glue.Compare(ctx, t)
	tried("look up the Glue table "+t.Database+"."+t.Name, err, "glue:GetTable")
	if len(t.PartitionBy) > 0 {
		tried("register partitions", glue.TryPartitions(ctx, t, p.probeName),
			"glue:BatchGetPartition", "glue:BatchCreatePartition", "glue:BatchUpdatePartition", "glue:UpdatePartition")
	}
	const why = "that would change the catalog"
	if !exists {
		p.skip("create the table (glue:CreateTable, and glue:CreateDatabase for a new database)", why)
	}
	p.skip("add columns (glue:UpdateTable)", why)
}
