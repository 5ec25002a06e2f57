package main

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/dustin/go-humanize"
)

const (
	batchPoll = 2 * time.Second
	logEvery  = 30 * time.Second // where a line cannot be redrawn
)

// showBatches says how many of an execution's batches are done, until stop is called. Progress is
// no reason to fail, so it shows nothing while it cannot be read.
func showBatches(ctx context.Context, to io.Writer, config aws.Config, execution string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	counter := batchCounter{client: sfn.NewFromConfig(config), execution: execution, ended: map[string]int64{}}
	var showing sync.WaitGroup
	showing.Go(func() {
		started, redraw := time.Now(), isTerminal(to)
		if redraw {
			defer fmt.Fprint(to, "\r\x1b[K")
		}
		for pause := batchPoll; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			done, total, err := counter.count(ctx)
			if err != nil || total == 0 {
				continue
			}
			line := fmt.Sprintf("%s of %s done after %s", humanize.Comma(done), count(total, "batch"), time.Since(started).Round(time.Second))
			if redraw {
				fmt.Fprint(to, "\r\x1b[K", line)
			} else {
				fmt.Fprintln(to, line)
				pause = logEvery
			}
		}
	})
	return func() {
		cancel()
		showing.Wait()
	}
}

// batchCounter adds up an execution's map runs, of which each round of the listing starts one.
type batchCounter struct {
	client    *sfn.Client
	execution string
	ended     map[string]int64 // the batches of map runs that need not be asked again
}

func (c batchCounter) count(ctx context.Context) (done, total int64, err error) {
	for pages := sfn.NewListMapRunsPaginator(c.client, &sfn.ListMapRunsInput{ExecutionArn: &c.execution}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return 0, 0, err
		}
		for _, item := range page.MapRuns {
			if batches, ok := c.ended[*item.MapRunArn]; ok {
				done, total = done+batches, total+batches
				continue
			}
			run, err := c.client.DescribeMapRun(ctx, &sfn.DescribeMapRunInput{MapRunArn: item.MapRunArn})
			if err != nil {
				return 0, 0, err
			}
			n := run.ItemCounts
			done, total = done+n.Succeeded+n.Failed+n.TimedOut+n.Aborted, total+n.Total
			if run.Status != types.MapRunStatusRunning {
				c.ended[*item.MapRunArn] = n.Total
			}
		}
	}
	return done, total, nil
}
