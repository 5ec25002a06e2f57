package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/spec"
)

// addURLFlags adds the flags that override a pipeline file's URLs, or stand in for the file.
func addURLFlags(cmd *cobra.Command, o *spec.Overrides) {
	cmd.Flags().StringVar(&o.From, "from", "", "the source `URL`: a file, a folder or an S3 prefix")
	cmd.Flags().StringVar(&o.To, "to", "", "the table's `URL`: a folder or an S3 prefix")
}

// loadPipeline reads the pipeline file that args names, if it names one, under the flags.
func loadPipeline(o spec.Overrides, args []string) (*spec.Pipeline, error) {
	if len(args) == 0 {
		return o.Load("")
	}
	return o.Load(args[0])
}

// addSourceFlags adds the flags of every command that reads a URL.
func addSourceFlags(cmd *cobra.Command, o *spec.Overrides) {
	flags := cmd.Flags()
	flags.StringVar(&o.InputFormat, "input-format", "", "csv, json, parquet or text (default: from each file's name and first bytes)")
	flags.StringVar(&o.Delimiter, "delimiter", "", "the input's field separator (default: found in the file)")
	flags.BoolVar(&o.NoHeader, "no-header", false, "the first row is data; columns are _1, _2...")
	flags.StringVar(&o.Encoding, "encoding", "", "the input's encoding, such as latin1 (default utf-8)")
	flags.StringVar(&o.RoleARN, "role-arn", "", "read S3 through this IAM role")
	flags.BoolVar(&o.Anonymous, "anonymous", false, "read a public bucket without credentials")
}

// addSelectionFlags adds the flags with which run and reprocess choose files.
func addSelectionFlags(cmd *cobra.Command, s *job.Selection, want *job.Want) {
	flags := cmd.Flags()
	flags.Func("match", "only files whose path below the source fits this `glob`", func(glob string) error {
		if s.Match = glob; !doublestar.ValidatePattern(glob) {
			return errors.New("use a glob such as 2024/**/*.csv")
		}
		return nil
	})
	flags.Func("since", "only files uploaded at or after this `time` (UTC)", setTime(&s.Since))
	flags.Func("until", "only files uploaded before this `time` (UTC)", setTime(&s.Until))
	flags.BoolVar(&want.OnlyFailed, "failed", false, "only files that failed")
	flags.BoolVar(&want.Force, "force", false, "load the files again even if nothing changed")
	flags.BoolVar(&want.DryRun, "dry-run", false, "say what would be loaded, and write nothing")
}

func setTime(t *time.Time) func(string) error {
	return func(text string) (err error) {
		*t, err = job.ParseTime(text)
		return err
	}
}

// addResourceFlags adds the flags that tune a scan.
func addResourceFlags(cmd *cobra.Command, r *job.Resources, splitSize *int64) {
	flags := cmd.Flags()
	flags.Func("workers", "the `number` of cores to use (default: all)", func(text string) (err error) {
		if r.Workers, err = strconv.Atoi(text); err != nil || r.Workers < 1 {
			return errors.New("use a whole number from 1 up")
		}
		return nil
	})
	flags.Func("memory", "the most memory to use, as a `size` (default 256MiB, or 32MiB a worker if more)", setSize(&r.Memory, job.MinMemory))
	flags.Func("split-size", "the `size` of each range of a file (default: by the number of workers)", setSize(splitSize, 1))
}

func setSize(bytes *int64, least int64) func(string) error {
	return func(text string) error {
		size, err := spec.ParseSize(text)
		if *bytes = int64(size); err == nil && *bytes < least {
			return fmt.Errorf("use at least %s", humanize.IBytes(uint64(least)))
		}
		return err
	}
}
