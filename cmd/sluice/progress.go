package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/sluice-data/sluice/shared/store"
)

// progress draws a bar over the source's bytes, on a terminal only.
type progress struct {
	to io.Writer

	mu          sync.Mutex
	bar         *progressbar.ProgressBar
	read, total int64
	closed      bool
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func newProgress(to io.Writer) *progress { return &progress{to: to} }

// Listed starts the bar, or starts it over.
func (p *progress) Listed(files []store.Object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.read, p.total = 0, 0
	for _, file := range files {
		p.total += file.Size
	}
	if p.total > 0 && !p.closed && isTerminal(p.to) {
		p.bar = progressbar.NewOptions64(p.total, progressbar.OptionSetWriter(p.to),
			progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true), progressbar.OptionShowCount(),
			progressbar.OptionSetWidth(24), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
}

func (p *progress) Skipped(file store.Object) { p.move(0, -file.Size) }

func (p *progress) add(bytes int64) { p.move(bytes, 0) }

func (p *progress) move(read, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar == nil {
		return
	}
	if p.read, p.total = p.read+read, max(p.total+total, 1); total != 0 {
		p.bar.ChangeMax64(p.total)
	}
	// A range may be read twice, and a full bar would vanish before the files are published.
	_ = p.bar.Set64(min(p.read, p.total-1))
}

func (p *progress) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed = true; p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
