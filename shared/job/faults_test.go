package job_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/testenv"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
)

func to(method, part string) testenv.Match {
	return func(r *http.Request) bool { return r.Method == method && strings.Contains(r.URL.Path, part) }
}

// holdsOnly checks the table's one file, and that no attempt has left anything.
func (f s3Fixture) holdsOnly(content string) {
	f.Helper()
	files, state, pending := f.Names("lake/t/", ""), f.Names("lake/_sluice/", ""), f.Pending("")
	if len(files) != 1 || len(state) != 2 || len(pending) > 0 {
		f.Fatalf("the table holds %q, its state %q, and the uploads are %v", files, state, pending)
	}
	f.Holds(files[0], []byte(content))
}

const earlier, later = "id,n\nold,1\n", "id,n\nnew,1\n"

func TestAReplacementOutlastsPassingFaults(t *testing.T) {
	for name, c := range map[string]struct {
		match testenv.Match
		fault testenv.Fault
	}{
		"503 on the marker":        {to("PUT", "/open/"), testenv.Refuse(503, "SlowDown")},
		"409 on the entry":         {to("PUT", "/entries/"), testenv.Refuse(409, "ConditionalRequestConflict")},
		"412 on the entry":         {to("PUT", "/entries/"), testenv.Refuse(412, "PreconditionFailed")},
		"412 on the source":        {to("GET", "/in/"), testenv.Refuse(412, "PreconditionFailed")},
		"lost reply to the entry":  {to("PUT", "/entries/"), testenv.LoseReply},
		"broken body of the entry": {to("GET", "/entries/"), testenv.BreakBody(10)},
		"expired token on a part":  {testenv.Method("PUT", "partNumber"), testenv.Refuse(400, "ExpiredToken")},
	} {
		t.Run(name, func(t *testing.T) {
			f := newS3Fixture(t)
			f.Put("in/a.csv", []byte(earlier))
			f.run("in/", ledger.Published)
			f.Put("in/a.csv", []byte(later))
			f.proxy.Reset()
			f.proxy.Inject(c.match, 2, c.fault)
			if f.run("in/", ledger.Published); len(f.proxy.Requests(c.match)) < 3 {
				t.Error("the faults were not met")
			}
			f.holdsOnly(later)
		})
	}
}

func TestCredentialsThatExpireInMidLoadChangeNothing(t *testing.T) {
	f := newS3Fixture(t)
	f.Put("in/a.csv", []byte(earlier))
	f.run("in/", ledger.Published)
	f.Put("in/a.csv", []byte(later))
	f.proxy.Inject(testenv.Method("PUT", "partNumber"), 1, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		f.proxy.Inject(nil, testenv.Always, testenv.Refuse(400, "ExpiredToken"))
		next.ServeHTTP(w, r)
	})
	reports, err := f.open("in/").Run(t.Context(), job.Selection{}, job.Want{}, nil)
	if err == nil || len(reports) != 1 || reports[0].State != ledger.Failed || !strings.Contains(reports[0].Error, "sign in") {
		t.Fatalf("got %+v, %v", reports, err)
	}
	if files := f.Names("lake/t/", ""); len(files) != 1 {
		t.Fatalf("the table holds %q", files)
	}
	f.Holds(f.Names("lake/t/", "")[0], []byte(earlier))
	f.proxy.Reset()
	f.run("in/", ledger.Published)
	f.holdsOnly(later)
}
