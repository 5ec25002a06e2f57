package job

import (
	"github.com/sluice-data/sluice/shared/ledger"
)

// Report says where one source file stands.
type Report struct {
	Source string       `json:"source"`
	State  ledger.State `json:"state"`
	ledger.Counts
	// Outputs are the URLs of the file's rows in the table. After a failure they are those of the
	// version before.
	Outputs []string `json:"outputs"`
	// RejectsURL holds the file's bad records, if it has any.
	RejectsURL string `json:"rejects_url,omitempty"`
	Error      string `json:"error,omitempty"`
	// BadData means that the file fails again until it or the pipeline changes.
	BadData     bool  `json:"bad_data,omitempty"`
	SourceBytes int64 `json:"source_bytes"`
	OutputBytes int64 `json:"output_bytes"`

	rejectsKey string
}

func (j *Job) report(s ledger.Status) Report {
	r := Report{
		Source: s.Source, State: s.State, Counts: s.Counts, Outputs: make([]string, len(s.Files)),
		Error: s.Error, BadData: s.BadData, SourceBytes: s.Version.Size, rejectsKey: s.RejectsKey,
	}
	for i, file := range s.Files {
		r.Outputs[i] = j.stores.Table.URL(file.Key)
		r.OutputBytes += file.Size
	}
	if s.RejectsKey != "" {
		r.RejectsURL = j.stores.State.URL(s.RejectsKey)
	}
	return r
}

func addCounts(total *ledger.Counts, more ledger.Counts) {
	total.Read += more.Read
	total.Kept += more.Kept
	total.Filtered += more.Filtered
	total.Rejected += more.Rejected
	total.Written += more.Written
}

// Total adds up reports.
func Total(reports []Report) Report {
	var total Report
	for _, r := range reports {
		addCounts(&total.Counts, r.Counts)
		total.Outputs = append(total.Outputs, r.Outputs...)
		total.SourceBytes += r.SourceBytes
		total.OutputBytes += r.OutputBytes
	}
	return total
}
