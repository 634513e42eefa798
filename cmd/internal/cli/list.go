package cli

import (
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/printable"
)

// printList prints a table, or a line of JSON for each row.
func printList[T any](cmd *cobra.Command, asJSON bool, rows []T, header string, cells func(T) string) (err error) {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for i, row := range rows {
		if asJSON {
			err = errors.Join(err, printable.JSON(cmd.OutOrStdout(), row))
			continue
		}
		if i == 0 {
			fmt.Fprintln(table, header)
		}
		fmt.Fprintln(table, cells(row))
	}
	return errors.Join(err, table.Flush())
}
