// Package ui is the voice of chit's commands: data on stdout, the rest on
// stderr after the program's name, and nobody's text able to drive a terminal.
package ui

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/printable"
)

// An Exit ends the program with a status and no message, when the output has said it all.
type Exit int

// The exit statuses that all commands share.
const (
	ExitRefused  Exit = 1 // invalid, or denied
	ExitUsage    Exit = 2 // bad usage, or no answer could be reached
	ExitUnproven Exit = 3 // unproven, or waiting for approval
)

func (e Exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// Main runs a program's root command and gives its exit status.
func Main(root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = thisBuild().String()
	root.Flags().BoolP("version", "V", false, "print the version")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	err := root.Execute()
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[Exit](err); ok {
		return int(exit)
	}
	for line := range strings.Lines(redact.Text(err.Error(), redact.Messages)) {
		line = strings.TrimSpace(line)
		if line != "" {
			Say(root, "%s", line)
		}
	}
	return int(ExitUsage)
}

// Group makes a command that only holds others, and refuses a word that names none.
func Group(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: use, Short: short, Example: example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(commands...)
	return group
}

// Say writes one line for the person to stderr.
func Say(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", cmd.Root().Name(), printable.Safe(fmt.Sprintf(format, args...)))
}

// IsTerminal reports whether a command's input or output is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
