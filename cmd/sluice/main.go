// Sluice loads CSV, JSON and Parquet files into clean, compressed, partitioned tables.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/ledger"
	"github.com/sluice-data/sluice/shared/spec"
)

// Exit statuses.
const (
	exitFailed      = 1
	exitBadCall     = 2
	exitInterrupted = 130
)

// version is set by release builds.
var version string

// badCall is a mistake in how the command was called.
type badCall struct{ error }

func (b badCall) Unwrap() error { return b.error }

// errReported ends a command whose failures are already on the screen.
var errReported = errors.New("failed")

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	root, started := newRoot(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailed
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "sluice: interrupted")
		return exitInterrupted
	case !started:
		fmt.Fprintf(os.Stderr, "sluice: %v\nSee `%s --help`.\n", err, cmd.CommandPath())
		return exitBadCall
	}
	fmt.Fprintln(os.Stderr, "sluice:", err)
	if isA[badCall](err) || isA[*spec.Error](err) || isA[*ledger.Refusal](err) || errors.Is(err, job.ErrNoSource) {
		return exitBadCall
	}
	return exitFailed
}

func isA[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Load CSV, JSON and Parquet files into clean, compressed, partitioned tables",
		Long: `Sluice loads CSV, JSON and Parquet files, from folders or S3, into clean, compressed,
partitioned tables. Each source file's rows are published exactly once.

Exit status: 0 if nothing failed, 1 if a file failed, 2 for a bad call or pipeline file.`,
		Example: `  sluice init s3://landing/sensors/ > pipeline.yaml
  sluice run pipeline.yaml
  sluice query "SELECT day, count(*) FROM source GROUP BY day" s3://lake/sensors/`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newInit(),
		newRun(),
		newQuery(),
		newDescribe(),
		newStatus(),
		newForget(),
		newDDL(),
		newCheck(),
		newReprocess(),
	)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}
