package handler

import (
	"context"
	"strings"
	"time"

	"github.com/sluice-data/sluice/internal/deployment"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/store"
)

// An object's time is when its upload began, so one can appear with a time that the last sweep has
// already passed. Each sweep therefore looks this much further back.
const (
	longestPut       = 30 * time.Minute
	longestMultipart = 24 * time.Hour
)

const (
	// spareAttempts is how long an unfinished load is taken to be alive.
	spareAttempts = 24 * time.Hour
	// tidyTime leaves the rest of an invocation for listing.
	tidyTime = 8 * time.Minute
)

// sweep says which files a sweep looks at, so that it need not read the entry of every one.
type sweep struct {
	Began time.Time `json:"began"`
	// Watermark is when the last complete sweep began.
	Watermark time.Time `json:"watermark"`
	// Deployed is when the stack was first deployed. Older files load only by request.
	Deployed time.Time `json:"deployed"`
}

func (s *sweep) takes(file store.Object) bool {
	lookBack := longestPut
	if strings.Contains(file.ETag, "-") {
		lookBack = longestMultipart
	}
	return !file.Modified.Before(s.Deployed) && file.Modified.After(s.Watermark.Add(-lookBack))
}

// beginSweep finishes open publishes, and starts the round with the files owed another attempt.
func (h *Handlers) beginSweep(ctx context.Context, round *batcher) (state listState, err error) {
	state.Sweep = &sweep{Began: time.Now()}
	if state.Sweep.Deployed, err = h.firstDeployed(ctx); err != nil {
		return state, err
	}
	if state.Sweep.Watermark, err = h.job.Ledger().Watermark(ctx); err != nil {
		return state, err
	}
	inTime, cancel := context.WithTimeout(ctx, tidyTime)
	defer cancel()
	owed, err := h.job.Ledger().Tidy(inTime, ledger.TidyOptions{Spare: spareAttempts, Since: state.Sweep.Watermark.Add(-2 * spareAttempts)})
	if err != nil { // missed files are still worth loading
		state.Total = failedTally(h.settings.Pipeline.Output.StateURL.String(), err, 1)
	}
	for _, url := range owed {
		if key, ours := strings.CutPrefix(url, h.url("")); ours && h.settings.Pipeline.Source.Matches(key) {
			round.add(store.Object{Key: key})
		}
	}
	return state, nil
}

// firstDeployed keeps the epoch that the first sweep saw, since every deployment brings a new one.
func (h *Handlers) firstDeployed(ctx context.Context) (time.Time, error) {
	if first, err := readIfThere[time.Time](ctx, h.work, deployment.DeployedKey); err != nil {
		return time.Time{}, err
	} else if first != nil {
		return *first, nil
	}
	return h.settings.Job.Epoch, save(ctx, h.work, deployment.DeployedKey, h.settings.Job.Epoch)
}
