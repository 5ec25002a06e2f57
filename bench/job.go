package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed peers.py
var peersScript string

// job is a case with its places, as peers.py reads it.
type job struct {
	Command     string   `json:"command"`
	Source      string   `json:"source"` // a folder ends in a slash
	InputFormat string   `json:"input_format"`
	Columns     []column `json:"columns"`
	SQL         string   `json:"sql"`
	Twin        string   `json:"twin"`
	Output      string   `json:"output"`
	Format      string   `json:"format"`
	PartitionBy []string `json:"partition_by"`
}

func newJob(c benchCase, source, output string) job {
	if c.input.scattered {
		source += "/"
	}
	j := job{
		Command: c.command, Source: source, InputFormat: c.input.format, SQL: c.query.SQL, Twin: c.query.Twin,
		Output: output, Format: c.output, PartitionBy: append([]string{}, c.partitionBy...),
	}
	for _, column := range c.input.data.columns {
		if c.input.format != c.input.data.format {
			column.Format, column.From = "", column.Name
		}
		j.Columns = append(j.Columns, column)
	}
	return j
}

// pipeline is the job as a pipeline file, with default settings.
func (j job) pipeline() string {
	var text strings.Builder
	fmt.Fprintf(&text, "source:\n  url: %q\n  format: %s\n", j.Source, j.InputFormat)
	if j.InputFormat == "tsv" {
		text.WriteString("  header: false\n")
	}
	if j.InputFormat != "parquet" && j.InputFormat != "text" {
		text.WriteString("columns:\n")
		nested := false
		for _, c := range j.Columns {
			fmt.Fprintf(&text, "  %s:\n    type: %s\n", c.Name, c.Type)
			if c.Format != "" {
				fmt.Fprintf(&text, "    format: %q\n", c.Format)
			}
			if c.From != c.Name {
				nested = true
				fmt.Fprintf(&text, "    from: %s\n", c.From)
			}
		}
		if nested {
			text.WriteString("extra_columns: ignore\n")
		}
	}
	fmt.Fprintf(&text, "query: %q\noutput:\n  url: %q\n  format: %s\n  partition_by: [%s]\n", j.SQL, j.Output, j.Format, strings.Join(j.PartitionBy, ", "))
	return text.String()
}

func (b *bench) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true")
	if b.s3 != nil {
		cmd.Env = append(cmd.Env, b.s3.env...)
	}
	return cmd
}

// python runs one action of peers.py, on every core.
func (b *bench) python(ctx context.Context, action string, j job) *exec.Cmd {
	return pin(b.command(ctx, b.peersArgs(action, j)...), b.cores.all)
}

func (b *bench) peersArgs(action string, j job) []string {
	text, _ := json.Marshal(j) // strings cannot fail
	return []string{filepath.Join(b.tools, "readers", "bin", "python"), "-c", peersScript, action, string(text)}
}

func (b *bench) sluiceCommand(ctx context.Context, j job) (*exec.Cmd, error) {
	switch j.Command {
	case "query":
		return b.command(ctx, b.sluice, "query", j.SQL, j.Source), nil
	case "describe":
		return b.command(ctx, b.sluice, "describe", j.Source), nil
	}
	path := filepath.Join(b.scratch, "pipeline.yaml")
	return b.command(ctx, b.sluice, "run", path), os.WriteFile(path, []byte(j.pipeline()), 0o644)
}

// explain adds to the error of exec.Cmd.Output what the program said.
func explain(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("%w: %s", err, exit.Stderr)
	}
	return err
}
