package deployment_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/spec"
)

func TestParseRequest(t *testing.T) {
	got, err := deployment.ParseRequest([]byte(`{"match":"a/**","since":"2026-09-01","until":"2026-09-02T02:00:00+02:00","force":true,"Comment":"x"}`))
	day := time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC)
	if err != nil || got.Match != "a/**" || !got.Force || !got.Since.Equal(day) || !got.Until.Equal(day.AddDate(0, 0, 1)) {
		t.Errorf("got %+v, %v", got, err)
	}
	for input, want := range map[string]string{
		`{"mach":"a","force":true}`:                   `unknown field "mach"`,
		`{"since":"01/09/2026"}`:                      "not a time such as",
		`{"match":"["}`:                               "not a pattern",
		`{"sweep":true,"force":true}`:                 "no other setting",
		`{"since":"2026-09-02","until":"2026-09-02"}`: "before until",
	} {
		if _, err := deployment.ParseRequest([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", input, err, want)
		}
	}
}

func TestResultFitsInACause(t *testing.T) {
	var total deployment.Result
	worst := deployment.Failure{Source: strings.Repeat("<", 1024), Error: strings.Repeat("\x01", 5000)}
	for range 1000 {
		total.Add(deployment.Result{Failed: 1, Failures: []deployment.Failure{worst}})
	}
	text, err := json.Marshal(total)
	if err != nil || len(text) > 32<<10 || total.Failed != 1000 || len(total.Failures) == 0 {
		t.Errorf("%d bytes for %d failed files with %d listed, %v", len(text), total.Failed, len(total.Failures), err)
	}
}

func TestDigest(t *testing.T) {
	digest := func(source, more string) string {
		p, err := spec.Parse([]byte("source: {url: "+source+"}\noutput: {url: s3://lake/t/}\n"+more), "p.yaml")
		if err != nil {
			t.Fatal(err)
		}
		return deployment.Digest(p)
	}
	base := digest("s3://landing/a/", "")
	if digest("s3://landing/a/", "# tuned\ndeploy: {memory: 3008}") != base {
		t.Error("tuning changed the digest")
	}
	for _, other := range []string{digest("s3://landing/b/", ""), digest("s3://landing/a/", "max_rejects: 1"), digest("s3://landing/a/", "query: SELECT a FROM source")} {
		if other == base {
			t.Error("another pipeline has the same digest")
		}
	}
}
