package table_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/shared/format/compress"
	"github.com/sluice-data/sluice/shared/store"
	"github.com/sluice-data/sluice/shared/store/memory"
	"github.com/sluice-data/sluice/shared/table"
)

// meteredStore counts the bytes written to one folder.
type meteredStore struct {
	store.Store
	folder string
	bytes  int
}

type meteredUpload struct {
	store.Upload
	bytes *int
}

func (s *meteredStore) Create(ctx context.Context, key string) (store.Upload, error) {
	upload, err := s.Store.Create(ctx, key)
	if strings.HasPrefix(key, s.folder) {
		upload = meteredUpload{upload, &s.bytes}
	}
	return upload, err
}

func (u meteredUpload) Write(p []byte) (int, error) {
	*u.bytes += len(p)
	return u.Upload.Write(p)
}

func TestAnIdlePartitionGivesUpItsBufferButKeepsItsFile(t *testing.T) {
	to := &meteredStore{Store: memory.New("lake"), folder: "k=early/"}
	w := newShape(t, 128<<20, compress.None).NewWriter(t.Context(), table.Target{Table: to, Scratch: to, Memory: 256 << 20, Threads: 1, Sole: true})
	lane, kibibyteLine := w.NewLane(), strings.Repeat("x", 1023)
	feed := func(key string, quarterMiBs int) {
		batch := batchOf(slices.Repeat([]row{{key, kibibyteLine}}, 256))
		for range quarterMiBs {
			must(t, errors.Join(lane.Encode(batch), lane.Append(), lane.Flush()))
		}
	}
	feed("early", 6)
	feed("late", 4*65)
	if want := len("v\n") + 6<<18; to.bytes != want {
		t.Errorf("%d bytes of the idle partition are written, want all %d", to.bytes, want)
	}
	feed("early", 1)
	written, err := w.Close()
	if must(t, err); len(written.Files) != 2 || written.Files[0].Rows != 7*256 {
		t.Errorf("got %+v, want one file for each partition", written.Files)
	}
}
