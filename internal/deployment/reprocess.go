package deployment

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// Request is the input of the reprocessing state machine. Without Failed or Force it loads the
// files that are new, changed, failed or stale.
type Request struct {
	// Match is a pattern for paths below the source's URL.
	Match string `json:"match,omitempty"`
	// Since and Until bound the upload time, half-open.
	Since Time `json:"since,omitzero"`
	Until Time `json:"until,omitzero"`
	// Failed selects failed files only.
	Failed bool `json:"failed,omitempty"`
	// Force loads the selected files even if the table is up to date.
	Force bool `json:"force,omitempty"`
	// Sweep, which stands alone, picks up missed events and unfinished work.
	Sweep bool `json:"sweep,omitempty"`
}

// ParseRequest refuses unknown keys: a misspelt "match" beside "force" would reload everything.
func ParseRequest(data []byte) (Request, error) {
	var given struct {
		Request
		Comment string // in the console's sample input
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return Request{}, fmt.Errorf("the input takes match, since, until, failed and force: %w", err)
	}
	switch r := given.Request; {
	case !doublestar.ValidatePattern(r.Match):
		return r, fmt.Errorf(`match: %q is not a pattern such as "2026/**/*.csv"`, r.Match)
	case !r.Until.IsZero() && !r.Since.Before(r.Until.Time):
		return r, errors.New("since must be before until")
	case r.Sweep && r != Request{Sweep: true}:
		return r, errors.New("sweep takes no other setting")
	default:
		return r, nil
	}
}

// Time is written in RFC 3339, or as a date that means its midnight in UTC.
type Time struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(data []byte) error {
	if day, err := time.Parse(`"`+time.DateOnly+`"`, string(data)); err == nil {
		t.Time = day
	} else if t.Time.UnmarshalJSON(data) != nil {
		return fmt.Errorf("%s is not a time such as 2026-09-30 or 2026-09-30T17:00:00Z", data)
	}
	return nil
}

// Result is the output of a reprocessing run or, if a file failed, the cause of its failure.
type Result struct {
	Published int64 `json:"published"`
	// Unchanged counts the listed files that needed no load.
	Unchanged int64 `json:"unchanged"`
	Failed    int64 `json:"failed"`
	// Written and Rejected are rows of the published files.
	Written  int64 `json:"written"`
	Rejected int64 `json:"rejected"`
	// Failures are the first few.
	Failures []Failure `json:"failures,omitempty"`
}

// Failure is one failed file.
type Failure struct {
	Source string `json:"source"`
	Error  string `json:"error"`
}

// maxFailureBytes keeps a Result well within the 32 KiB of a failure's cause.
const maxFailureBytes = 16 << 10

// Add sums two results. Its size is bounded, whatever the number of files.
func (r *Result) Add(other Result) {
	r.Published += other.Published
	r.Unchanged += other.Unchanged
	r.Failed += other.Failed
	r.Written += other.Written
	r.Rejected += other.Rejected
	for _, failure := range other.Failures {
		failure.Error = fmt.Sprintf("%.1000s", failure.Error)
		longer := append(r.Failures[:len(r.Failures):len(r.Failures)], failure)
		if text, err := json.Marshal(longer); err != nil || len(longer) > 20 || len(text) > maxFailureBytes {
			return
		}
		r.Failures = longer
	}
}
