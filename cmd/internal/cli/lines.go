package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/split"
)

// eachLine hands over the lines of standard input as they come. No lines is an
// error, so that a pipe whose source failed never looks like success.
func eachLine(cmd *cobra.Command, what string, do func(number int, line []byte) error) error {
	if ui.IsTerminal(cmd.InOrStdin()) {
		ui.Say(cmd, "type one %s to a line, as JSON; Ctrl-D ends", what)
	}
	lines := split.Scanner(split.Text(cmd.InOrStdin()), canon.MaxSize)
	number, seen := 0, false
	for lines.Scan() {
		number++
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := do(number, line); err != nil {
				return err
			}
			seen = true
		}
	}
	err := lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is %w", number+1, canon.ErrTooLarge)
	case err == nil && !seen:
		return fmt.Errorf("there is no %s on standard input; see `%s --help`", what, cmd.CommandPath())
	default:
		return err
	}
}

// decodeLine refuses unknown members: one that was misspelt would otherwise be left out of the decision.
func decodeLine(number int, line []byte, into any, members string) error {
	err := json.Unmarshal(line, into, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		return nil
	}
	why := "it is not one JSON object whose members have the right types"
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && errors.Is(err, json.ErrUnknownName) {
		why = fmt.Sprintf("the member %.40q is unknown", redact.Text(semantic.JSONPointer.LastToken(), redact.All))
	} else if errors.Is(err, jsontext.ErrDuplicateName) {
		why = canon.ErrRepeated.Error()
	}
	return &gate.RequestError{Message: fmt.Sprintf("line %d: %s; the members are %s", number, why, members)}
}
