package cost

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

const largeFile = 50 * gigabyte

// Markdown gives the model's tables: every size for the first job, which must have been measured
// with gzip too, and one large file for all. Raised is the concurrency beside the stack's own.
func Markdown(s Stack, raised int, jobs []Job) string {
	wide := s
	wide.Concurrency = raised
	return strings.Join([]string{sizesTable(s, wide, jobs[0]), jobsTable(s, wide, jobs), inputsTable(jobs), assumptions(s, jobs[0])}, "\n")
}

func sizesTable(s, wide Stack, j Job) string {
	var text strings.Builder
	fmt.Fprintf(&text, "**A model, not a measurement on AWS.** One file of the %s job, by the size of its text:\n\n", j.Name)
	fmt.Fprintf(&text, "| File | Ranges | Time, %d workers | Time, %d workers | Sluice | Per GB | Glue, at best | Athena CTAS | Firehose |\n", s.Concurrency, wide.Concurrency)
	text.WriteString("|---|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	for _, form := range []string{"plain", "gzipped"} {
		for _, size := range []float64{SmallBytes, gigabyte, largeFile, 1000 * gigabyte} {
			f := File{size, form == "gzipped"}
			e := s.Estimate(j, f)
			fmt.Fprintf(&text, "| %s %s | %d | %s | %s | **%s** | %s | %s | %s | %s |\n", humanize.SI(size, "B"), form, e.Ranges,
				duration(e.Seconds), duration(wide.Estimate(j, f).Seconds), dollars(e.Dollars()), dollars(e.Dollars()/size*gigabyte),
				dollars(glue(j, f)), dollars(athena(j, f)), dollars(firehose(j, f)))
		}
	}
	return text.String()
}

func jobsTable(s, wide Stack, jobs []Job) string {
	slow, f := wide, File{Bytes: largeFile}
	slow.Slowdown *= 2
	perGB := func(price float64) string { return dollars(price / largeFile * gigabyte) }
	var text strings.Builder
	fmt.Fprintf(&text, "A plain file of %s, with prices per GB:\n\n", humanize.SI(largeFile, "B"))
	fmt.Fprintf(&text, "| Job | Time, %d workers | Time, %d workers | Lambda | S3 reads | S3 writes | Step Functions | In all | On a core half as fast |\n", s.Concurrency, wide.Concurrency)
	text.WriteString("|---|--:|--:|--:|--:|--:|--:|--:|--:|\n")
	for _, j := range jobs {
		e, slowed := wide.Estimate(j, f), slow.Estimate(j, f)
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s | %s | **%s** | %s, %s |\n", j.Name, duration(s.Estimate(j, f).Seconds), duration(e.Seconds),
			perGB(e.Lambda), perGB(e.Gets), perGB(e.Puts), perGB(e.Transitions), perGB(e.Dollars()), duration(slowed.Seconds), perGB(slowed.Dollars()))
	}
	return text.String()
}

func inputsTable(jobs []Job) string {
	var text strings.Builder
	text.WriteString("What was measured, with requests as reads + writes:\n\n")
	text.WriteString("| Job | Worker MiB/s | A small file | A large file | Each range | Each GB | MB merged for each GB |\n|---|--:|--:|--:|--:|--:|--:|\n")
	requests := func(u Usage) string { return fmt.Sprintf("%.0f + %.0f", u.Gets, u.Puts) }
	for _, j := range jobs {
		perGB := Phases{}.plus(gigabyte, j.PerByte)
		fmt.Fprintf(&text, "| %s | %.0f | %s | %s | %s | %s | %.0f |\n", j.Name, j.Rate/humanize.MiByte,
			requests(j.Small), requests(j.PerLoad.total()), requests(j.PerRange.total()), requests(perGB.total()), perGB.Merge.Fetched/1e6)
	}
	return text.String()
}

func assumptions(s Stack, j Job) string {
	return fmt.Sprintf(`- Gzip stores %s in %.0f%% of its size, and is indexed at %.0f MiB/s of text by one function.
- Functions have %d MB, a core as fast as the measured one, and %.0f MiB/s of network each way with no burst.
- S3 answers in %.0f ms. A cold start adds %g s to the handler's own, a state %g s and a Map %g s. Nothing is throttled or retried.
- Glue's cores each match the faster peer measured on one core (%.0f MiB/s), with no start-up, for at least %d DPUs and %d s.
- Athena is billed for the stored bytes. One CTAS writes at most 100 partitions.
- Firehose gets records packed to 5 KB, its unit of billing.
- Prices are us-east-1 list prices, without the free tier, storage, logs, queue or catalog. The other services' S3 requests are left out.
`, j.Name, 100*j.GzipRatio, j.IndexRate/humanize.MiByte, s.MemoryMB, wireBytesPerSecond/humanize.MiByte,
		1000*s.LatencySeconds, sandboxSeconds, stateSeconds, mapSeconds, j.PeerRate/humanize.MiByte, glueLeastDPUs, glueLeastSeconds)
}

func duration(seconds float64) string {
	switch {
	case seconds < 10:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 300:
		return fmt.Sprintf("%.0f s", seconds)
	}
	return fmt.Sprintf("%.0f min", seconds/60)
}

// dollars shows cents, or two significant digits if that is finer.
func dollars(price float64) string {
	if price == 0 {
		return "$0"
	}
	return fmt.Sprintf("$%.*f", max(2, 1-int(math.Floor(math.Log10(price)))), price)
}
