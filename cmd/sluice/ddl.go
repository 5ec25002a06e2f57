package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/shared/job"
	"github.com/sluice-data/sluice/shared/spec"
)

type ddlCommand struct {
	overrides  spec.Overrides
	statements func(*job.Job, context.Context) (string, error)
}

func newDDL() *cobra.Command {
	var c ddlCommand
	cmd := &cobra.Command{
		Use:   "ddl [SPEC] --for athena|redshift",
		Short: "Print CREATE TABLE for Athena, or for Redshift with its COPY",
		Long: `Ddl prints CREATE TABLE for the declared columns, or else for those of the files loaded so far.

For Athena it adds the partitions. For Redshift it writes a fresh manifest of whole loads to the
state folder, and prints a load that replaces the Redshift table's rows. Both are safe to repeat.`,
		Example: `  sluice ddl pipeline.yaml --for athena
  sluice ddl pipeline.yaml --for redshift > load.sql
  sluice ddl --from s3://landing/logs/ --to s3://lake/logs/ --for athena`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	addURLFlags(cmd, &c.overrides)
	cmd.Flags().Func("for", "the `engine`: athena or redshift", func(engine string) error {
		switch engine {
		case "athena":
			c.statements = (*job.Job).AthenaDDL
		case "redshift":
			c.statements = (*job.Job).RedshiftDDL
		default:
			return errors.New("use athena or redshift")
		}
		return nil
	})
	return cmd
}

func (c *ddlCommand) run(cmd *cobra.Command, args []string) error {
	if c.statements == nil {
		return badCall{errors.New("add --for athena or --for redshift")}
	}
	pipeline, err := loadPipeline(c.overrides, args)
	if err != nil {
		return err
	}
	// Where the rows came from has no bearing on how they are read.
	j, err := job.Open(cmd.Context(), pipeline, job.Options{AddSource: true})
	if err != nil {
		return err
	}
	sql, err := c.statements(j, cmd.Context())
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), sql)
	return err
}
