package ui

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/printable"
)

// Print writes a command's result to stdout: the value as a line of JSON, or else the text, which must be safe to print.
func Print(cmd *cobra.Command, asJSON bool, value any, text string) error {
	if asJSON {
		return printable.JSON(cmd.OutOrStdout(), value)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}
