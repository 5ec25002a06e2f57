// Bench runs the same jobs on Sluice, DuckDB and Polars, checks that the rows agree, and prints
// what each took. From the repository's root:
//
//	go run ./bench                                    # the four standard jobs at 256 MiB
//	go run ./bench -cases all -mb 1 -json all.jsonl   # see -list
//	go run ./bench -target s3 -latency 30
//	go run ./bench -target worker -latency 30 -json worker.jsonl
//
// Three subcommands read the files that -json wrote:
//
//	go run ./bench summary all.jsonl worker.jsonl     # Markdown tables
//	go run ./bench chart all.jsonl > chart.svg        # the standard jobs
//	go run ./bench cost worker.jsonl                  # a model of time and cost on AWS
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if len(args) > 0 {
		switch args[0] {
		case "summary":
			return printFrom(args[1:], summary)
		case "chart":
			return printFrom(args[1:], chart)
		case "cost":
			return runCost(ctx, args[1:])
		}
	}
	return runCases(ctx, args)
}

func printFrom(paths []string, render func([]report) (string, error)) error {
	reports, err := readReports(paths)
	if err != nil {
		return err
	}
	text, err := render(reports)
	fmt.Print(text)
	return err
}

func runCases(ctx context.Context, args []string) error {
	var b bench
	flags := b.commonFlags("bench [summary|chart|cost]")
	flags.Int64Var(&b.Seed, "seed", 1, "seed of the inputs")
	flags.IntVar(&b.Runs, "runs", 3, "runs of each tool; the median counts")
	flags.IntVar(&b.PeerRuns, "peer-runs", 0, "runs of each peer, if fewer than -runs")
	flags.BoolVar(&b.checkPeers, "check-peers", true, "check the peers' rows as well as Sluice's")
	flags.StringVar(&b.Target, "target", onFolder, "folder, s3 (versitygw on loopback), or worker (the Lambda function on one core, against that S3)")
	flags.IntVar(&b.LatencyMS, "latency", 0, "milliseconds added to each S3 request")
	flags.IntVar(&b.MemoryMB, "memory", 0, "the worker's deploy.memory in MB (default: the stack's)")
	flags.StringVar(&b.sluice, "sluice", "", "binary to measure (default: build ./cmd/sluice)")
	names := flags.String("cases", "standard", "comma-separated cases or groups, or all")
	peers := flags.String("peers", "duckdb,polars", "comma-separated peers; may be empty")
	jsonPath := flags.String("json", "", "append each result to this file as it ends, as a line of JSON")
	prepare := flags.Bool("prepare", false, "only generate the inputs and their checksums")
	list := flags.Bool("list", false, "list the groups and cases")
	_ = flags.Parse(args) // it exits on an error
	if *list {
		for _, c := range allCases() {
			fmt.Printf("%-11s %s\n", c.group, c.name)
		}
		return nil
	}
	b.PeerRuns = min(cmp.Or(b.PeerRuns, b.Runs), b.Runs)
	b.contestants = strings.Fields("sluice " + strings.ReplaceAll(*peers, ",", " "))
	if b.Target != onFolder {
		b.contestants = slices.DeleteFunc(b.contestants, func(tool string) bool { return tool == "duckdb" })
	}
	cases, err := chooseCases(*names)
	if err = errors.Join(err, b.check(flags)); err != nil {
		return err
	}

	defer b.tearDown()
	if err := b.setUp(ctx); err != nil {
		return err
	}
	if *prepare {
		return b.prepareAll(ctx, cases)
	}
	r, err := b.measure(ctx, cases, *jsonPath)
	fmt.Print(r.markdown())
	return err
}

func (b *bench) check(flags *flag.FlagSet) error {
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; choose cases with -cases, or start with summary, chart or cost", flags.Arg(0))
	case b.MiB < 0.01 || b.Runs < 1 || b.PeerRuns < 1:
		return errors.New("-mb must be at least 0.01, and -runs and -peer-runs at least 1")
	case !slices.Contains([]string{onFolder, onS3, onWorker}, b.Target):
		return errors.New("-target must be folder, s3 or worker")
	case b.LatencyMS != 0 && b.Target == onFolder:
		return errors.New("-latency needs -target s3 or worker")
	case b.MemoryMB != 0 && b.Target != onWorker:
		return errors.New("-memory needs -target worker")
	case slices.ContainsFunc(b.contestants[1:], func(peer string) bool { return peer != "duckdb" && peer != "polars" }):
		return errors.New("-peers takes duckdb and polars")
	}
	return nil
}
