package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/sluice-data/sluice/shared/store"
)

type watermark struct {
	header
	Time time.Time `json:"time"`
}

// Watermark returns the upload time up to which a sweep has dealt with the source, or the zero
// time. One in the future comes from a wrong clock and counts for nothing.
func (l *Ledger) Watermark(ctx context.Context) (time.Time, error) {
	var mark watermark
	_, err := l.get(ctx, watermarkName, &mark)
	if errors.Is(err, store.ErrNotFound) || mark.Time.After(time.Now()) {
		return time.Time{}, nil
	}
	return mark.Time, err
}

// SetWatermark records that every source file uploaded before t has been dealt with.
func (l *Ledger) SetWatermark(ctx context.Context, t time.Time) error {
	data, err := json.Marshal(watermark{currentFormat, t.UTC()})
	if err != nil {
		return err
	}
	return l.state.Store.Put(ctx, l.state.Prefix+watermarkName, data)
}
