package catalog_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/catalog"
	"github.com/sluice-data/sluice/shared/format"
	"github.com/sluice-data/sluice/shared/record"
	"github.com/sluice-data/sluice/shared/store/s3"
)

func spell(columns []types.Column) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = *c.Name + " " + *c.Type
	}
	return strings.Join(parts, "; ")
}

func operation(names ...string) testenv.Match {
	return func(r *http.Request) bool {
		for _, name := range names {
			if r.Header.Get("X-Amz-Target") == "AWSGlue."+name {
				return true
			}
		}
		return false
	}
}

func answer(status int, body string) testenv.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// registered maps each partition's values to its location and columns.
func registered(t *testing.T, client *glue.Client, table catalog.Table) map[string]string {
	t.Helper()
	out, err := client.GetPartitions(t.Context(), &glue.GetPartitionsInput{DatabaseName: &table.Database, TableName: &table.Name})
	must(t, err)
	partitions := map[string]string{}
	for _, p := range out.Partitions {
		partitions[strings.Join(p.Values, ",")] = *p.StorageDescriptor.Location + " " + spell(p.StorageDescriptor.Columns)
	}
	return partitions
}

func TestGlue(t *testing.T) {
	proxy := testenv.NewProxy(t, testenv.Moto(t))
	proxy.Setenv(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "3")
	ctx := t.Context()
	cfg, err := s3.LoadConfig(ctx, s3.Options{})
	must(t, err)
	lake, client := catalog.NewGlue(cfg), glue.NewFromConfig(cfg)
	named := func(name string) catalog.Table {
		proxy.Reset()
		return sensors(func(t *catalog.Table) { t.Database = name })
	}
	const columns = " code string; at timestamp; value double"

	t.Run("values are unescaped, and locations are not", func(t *testing.T) {
		table := named("escapes")
		must(t, lake.Register(ctx, table, files("day=q%3D7%2F+é/1", "day=__HIVE_DEFAULT_PARTITION__/1", "day=%5F_HIVE_DEFAULT_PARTITION__/1")))
		if got := registered(t, client, table); !maps.Equal(got, map[string]string{
			"q=7/+é":                       "s3://lake/sensors/day=q%3D7%2F+é/" + columns,
			"__HIVE_DEFAULT_PARTITION__":   "s3://lake/sensors/day=__HIVE_DEFAULT_PARTITION__/" + columns,
			"%5F_HIVE_DEFAULT_PARTITION__": "s3://lake/sensors/day=%5F_HIVE_DEFAULT_PARTITION__/" + columns,
		}) {
			t.Fatal(got)
		}
	})

	t.Run("batches, and a repeat that writes nothing", func(t *testing.T) {
		table := named("batches")
		var names []string
		for i := range 500 {
			names = append(names, fmt.Sprintf("day=%d/%d", i/2, i))
		}
		must(t, lake.Register(ctx, table, files(names...)))
		must(t, lake.Register(ctx, table, files(names...)))
		writes := proxy.Requests(operation("BatchCreatePartition", "BatchUpdatePartition", "UpdateTable"))
		if got := len(registered(t, client, table)); got != 250 || len(writes) != 3 {
			t.Fatalf("%d partitions in %d writes", got, len(writes))
		}
	})

	t.Run("a new column reaches the table and the partitions that have it", func(t *testing.T) {
		older := named("growth")
		newer := older
		withColumn(field("unit", record.String))(&newer)
		must(t, lake.Register(ctx, older, files("day=1/a", "day=2/a")))
		must(t, lake.Register(ctx, newer, files("day=2/b")))
		must(t, lake.Register(ctx, older, files("day=2/c", "day=3/c")))
		if got := registered(t, client, newer); !maps.Equal(got, map[string]string{
			"1": "s3://lake/sensors/day=1/" + columns,
			"2": "s3://lake/sensors/day=2/" + columns + "; unit string",
			"3": "s3://lake/sensors/day=3/" + columns + "; unit string",
		}) {
			t.Fatal(got)
		}
	})

	t.Run("another table of the same name is left alone", func(t *testing.T) {
		must(t, lake.Register(ctx, sensors(nil), nil))
		for want, change := range map[string]func(*catalog.Table){
			"the location s3://lake/sensors/": func(t *catalog.Table) { t.Location.Key = "other" },
			"the SerDe":                       func(t *catalog.Table) { t.Format = format.JSON },
			"the partition keys [day]":        func(t *catalog.Table) { t.PartitionBy = nil },
			`"value double"`:                  func(t *catalog.Table) { t.Schema[3] = field("value", record.Int) },
			"must be on S3":                   func(t *catalog.Table) { t.Location.Bucket = "" },
		} {
			wantError(t, lake.Register(ctx, sensors(change), nil), want)
		}
	})

	t.Run("racing loads, lost replies and partial failures", func(t *testing.T) {
		table := named("races")
		proxy.Inject(operation("CreateDatabase"), 1, testenv.LoseReply)
		proxy.Inject(operation("BatchCreatePartition"), 4, answer(200, `{"Errors":[{"ErrorDetail":{"ErrorCode":"InternalServiceException"}}]}`))
		proxy.Inject(operation("BatchCreatePartition"), 1, testenv.LoseReply)
		var group errgroup.Group
		for i := range 4 {
			group.Go(func() error { return lake.Register(ctx, table, files("day=shared/a", fmt.Sprintf("day=%d/a", i))) })
		}
		must(t, group.Wait())
		if got := registered(t, client, table); len(got) != 5 {
			t.Fatal(got)
		}
	})

	t.Run("refusals", func(t *testing.T) {
		table := named("denied")
		proxy.Inject(operation("BatchCreatePartition"), 1, answer(400, `{"__type":"AccessDeniedException"}`))
		wantError(t, lake.Register(ctx, table, files("day=1/a")), "grant glue:BatchCreatePartition")
		proxy.Inject(operation("BatchCreatePartition"), 1, answer(200, `{"Errors":[{"ErrorDetail":{"ErrorCode":"InvalidInputException","ErrorMessage":"too long"}}]}`))
		wantError(t, lake.Register(ctx, table, files("day=1/a")), "too long")
	})
}
