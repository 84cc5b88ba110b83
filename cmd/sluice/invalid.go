package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/internal/report"
	"sluice/schema"
)

// refuseInvalid prints the errors of manifests that a command cannot use, and ends that command.
func refuseInvalid(cmd *cobra.Command, validation schema.ValidationReport) error {
	return cmp.Or[error](report.NewPrinter(cmd.ErrOrStderr(), report.Text).Validation(validation), exitFailed)
}
