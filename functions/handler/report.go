package handler

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/store"
)

// tally is what became of some files.
type tally struct {
	deployment.Result
	// Unrecorded means that the ledger does not know of a failure, so no sweep would be led to it.
	Unrecorded bool `json:"unrecorded,omitempty"`
}

func (t *tally) add(other tally) {
	t.Add(other.Result)
	t.Unrecorded = t.Unrecorded || other.Unrecorded
}

func failedTally(source string, cause error, files int64) (t tally) {
	t.Add(deployment.Result{Failed: files, Failures: []deployment.Failure{{Source: source, Error: cause.Error()}}})
	t.Unrecorded = true
	return t
}

// ended logs and measures the end of a load, and announces a failure.
func (h *Handlers) ended(ctx context.Context, file store.Object, r job.Report) (t tally, err error) {
	fields := []slog.Attr{slog.String("source", r.Source), slog.String("state", string(r.State))}
	switch r.State {
	case ledger.Published:
		t.Result = deployment.Result{Published: 1, Written: r.Written, Rejected: r.Rejected}
		fields = append(fields, slog.Int64("read", r.Read), slog.Int64("filtered", r.Filtered), slog.Int("outputs", len(r.Outputs)))
		h.measure(ctx, slog.LevelInfo, "file published", fields,
			metric{deployment.MetricFilesPublished, "Count", 1},
			metric{deployment.MetricRowsWritten, "Count", r.Written},
			metric{deployment.MetricRowsRejected, "Count", r.Rejected},
			metric{deployment.MetricSourceBytes, "Bytes", r.SourceBytes},
			metric{deployment.MetricLag, "Seconds", int64(time.Since(file.Modified).Seconds())})
	case ledger.Failed:
		t.Add(deployment.Result{Failed: 1, Failures: []deployment.Failure{{Source: r.Source, Error: r.Error}}})
		h.measure(ctx, slog.LevelError, "file failed", append(fields, slog.String("error", r.Error)),
			metric{deployment.MetricFilesFailed, "Count", 1},
			metric{deployment.MetricRowsRejected, "Count", r.Rejected})
		err = h.announce(ctx, file.Key, r)
	case ledger.Gone, ledger.Skipped:
	default:
		t.Unchanged = 1
		h.log.LogAttrs(ctx, slog.LevelInfo, "nothing to load", fields...)
	}
	return t, err
}

// notLoaded is ended for a file that Begin found no reason to load. An earlier failure is
// announced again for an upload, since the first message may be lost, but not by every sweep.
func (h *Handlers) notLoaded(ctx context.Context, request LoadRequest, r job.Report) (tally, error) {
	if r.State == ledger.Failed && !request.Want.Event {
		return tally{Result: deployment.Result{Unchanged: 1}}, nil
	}
	return h.ended(ctx, store.Object{Key: request.Key}, r)
}

// unrecorded is ended for a failure that the ledger could not be told of.
func (h *Handlers) unrecorded(ctx context.Context, key string, cause error) (tally, error) {
	t, err := h.ended(ctx, store.Object{Key: key}, job.Report{Source: h.url(key), State: ledger.Failed, Error: cause.Error()})
	t.Unrecorded = true
	return t, err
}

func (h *Handlers) url(key string) string { return h.job.Stores().Source.URL(key) }

type metric struct {
	Name  string
	Unit  string
	value int64
}

// measure logs a line in CloudWatch's embedded metric format.
func (h *Handlers) measure(ctx context.Context, level slog.Level, message string, fields []slog.Attr, metrics ...metric) {
	type directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []metric
	}
	for _, m := range metrics {
		fields = append(fields, slog.Int64(m.Name, m.value))
	}
	h.log.LogAttrs(ctx, level, message, append(fields, slog.Group("_aws",
		"Timestamp", time.Now().UnixMilli(),
		"CloudWatchMetrics", []directive{{deployment.MetricNamespace, [][]string{{deployment.MetricDimension}}, metrics}},
	))...)
}

func (h *Handlers) announce(ctx context.Context, key string, r job.Report) error {
	message := fmt.Sprintf("%s failed to load. The table holds none of its new rows.\n\nError: %.4000s\n", r.Source, r.Error)
	if r.RejectsURL != "" {
		message += "Bad records: " + r.RejectsURL + "\n"
	}
	message += "\nUpload a corrected file, or remove the cause and retry with:\n\n  " + h.retryCommand(key) + "\n"
	_, err := h.topic.Publish(ctx, &sns.PublishInput{
		TopicArn: &h.settings.Topic,
		Subject:  new(deployment.NamesOf(h.settings.Pipeline.Name).Stack + ": a file failed"),
		Message:  &message,
	})
	if err != nil {
		return fmt.Errorf("announce that %s failed: %w", r.Source, err)
	}
	return nil
}

var (
	globSpecial = regexp.MustCompile(`[\\*?\[\]{}]`)
	shellSafe   = regexp.MustCompile(`^[\w./-]+$`)
)

// retryCommand selects exactly this key, whatever characters it holds.
func (h *Handlers) retryCommand(key string) string {
	name, inside := strings.CutPrefix(key, h.settings.Pipeline.Source.URL.Folder().Key)
	if !inside {
		name = path.Base(key)
	}
	return "sluice reprocess " + shellWord(h.settings.FileName) + " --match " + shellWord(globSpecial.ReplaceAllString(name, `\$0`))
}

func shellWord(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
