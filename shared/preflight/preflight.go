// Package preflight tries what a load needs of roles, buckets, keys and the catalog, and says what
// to grant. It removes what it writes, and never completes an object in the table.
package preflight

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/spec"
	"github.com/sluice-data/sluice/shared/store/s3"
)

// Outcome is how one try ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "ok"
	Failed  Outcome = "FAIL"
	Skipped Outcome = "skip"
)

// Result is one thing that a load needs.
type Result struct {
	Outcome Outcome
	// Part is source, output, table, state or catalog.
	Part string
	What string
	// Detail may have many lines: the cause and its remedy.
	Detail string
}

type checker struct {
	pipeline *spec.Pipeline
	report   func(Result)
	// probeName is new to every store, and hidden from readers that skip a leading underscore.
	probeName string
	// partition is the part of AWS, such as aws-cn, that the credentials are for.
	partition string
	failed    bool
	caller    *principal
}

// Run reports each result as it comes. A failed try is a result, and no error.
func Run(ctx context.Context, p *spec.Pipeline, report func(Result)) error {
	c := &checker{pipeline: p, report: report, probeName: "_sluice-check-" + strings.ToLower(rand.Text())}
	stores, err := job.Connect(ctx, p)
	if err != nil {
		return err
	}
	source := part{c, "source", p.Source.Access}
	if !p.Source.URL.IsS3() || p.Source.Anonymous || source.signIn(ctx) {
		source.readSource(ctx, stores.Source)
	}
	out := &p.Output
	if !out.URL.IsS3() && !out.StateURL.IsS3() || (part{c, "output", out.Access}).signIn(ctx) {
		part{c, "table", out.Access}.writeTable(ctx, stores.Table)
		part{c, "state", out.Access}.writeState(ctx, stores.State)
		if p.Catalog != nil && out.URL.IsS3() {
			part{c, "catalog", out.Access}.useCatalog(ctx)
		}
	}
	if !c.failed {
		j, err := job.Open(ctx, p, job.Options{Stores: &stores})
		if err == nil {
			err = j.Ledger().Prepare(ctx, true)
		}
		part{c, "table", out.Access}.tried(ctx, "take this pipeline's source, format and columns", err)
	}
	return ctx.Err()
}

// part is one of the things that a pipeline touches, and how it is reached.
type part struct {
	*checker
	name   string
	access spec.Access
}

// tried reports a try and whether it passed. needs are the statements that would allow it.
func (p part) tried(ctx context.Context, what string, err error, needs ...statement) bool {
	if err == nil {
		p.report(Result{Passed, p.name, what, ""})
	} else {
		p.fail(ctx, what, p.explain(ctx, err, needs))
	}
	return err == nil
}

func (p part) fail(ctx context.Context, what, detail string) {
	if p.failed = true; ctx.Err() == nil {
		p.report(Result{Failed, p.name, what, detail})
	}
}

func (p part) skip(what, why string) { p.report(Result{Skipped, p.name, what + ": " + why, ""}) }

// signIn finds the caller's credentials, and assumes the part's role if it has one.
func (p part) signIn(ctx context.Context) bool {
	retrieve := func(o s3.Options) error {
		config, err := s3.LoadConfig(ctx, o)
		if err == nil {
			p.partition = s3.PartitionOf(config.Region)
			_, err = config.Credentials.Retrieve(ctx)
		}
		return err
	}
	what, err := "find AWS credentials", retrieve(s3.Options{Region: p.access.Region})
	if err == nil && p.access.RoleARN != "" {
		what, err = "assume "+p.access.RoleARN, retrieve(job.AWSOptions(p.access))
	}
	// An error of credentials keeps only the text of its cause.
	if err != nil && strings.HasPrefix(what, "assume") && strings.Contains(err.Error(), "AccessDenied") {
		p.fail(ctx, what, err.Error()+"\n"+p.adviseTrust(ctx))
	} else {
		p.tried(ctx, what, err)
	}
	if err != nil {
		p.skip("all else", "it needs these credentials")
	}
	return err == nil
}
