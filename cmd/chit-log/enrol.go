package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

const gatesHeader = "# chit-log gates v1: one verifier key to a line, then any label. Delete a line to shut that key out.\n"

// An enrolment is one line of the gates file.
type enrolment struct {
	key   cosign.LogKey
	label string
}

func (e enrolment) String() string { return strings.TrimSpace(e.key.String() + " " + e.label) }

func parseEnrolments(name string, r io.Reader) ([]enrolment, error) {
	var list []enrolment
	lines := bufio.NewScanner(split.Text(r))
	n := 1
	for ; lines.Scan(); n++ {
		if strings.Contains(strings.TrimSpace(lines.Text()), "\r") {
			return nil, fmt.Errorf("%s, line %d: lines must end in LF or CRLF, not in CR alone", name, n)
		}
		fields := strings.Fields(lines.Text())
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		key, err := cosign.ParseLogKey(fields[0])
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", name, n, err)
		}
		list = append(list, enrolment{key, strings.Join(fields[1:], " ")})
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s, line %d: %w", name, n, err)
	}
	return list, nil
}

// enrolments reads the gates file, and gives its text too. With no file, nobody is enrolled.
func (f folder) enrolments() ([]enrolment, []byte, error) {
	file, err := os.Open(f.path(gatesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, []byte(gatesHeader), nil
	} else if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(split.Text(file))
	if err != nil {
		return nil, nil, err
	}
	list, err := parseEnrolments(file.Name(), bytes.NewReader(text))
	return list, text, err
}

// enrol adds all of the keys or none, and counts those that are new.
func (f folder) enrol(more []enrolment) (added int, err error) {
	if _, _, err := f.key(); err != nil {
		return 0, err
	}
	lock := flock.New(f.path(".enrol.lock"))
	if err := lock.Lock(); err != nil {
		return 0, err
	}
	defer lock.Close()
	list, text, err := f.enrolments()
	if err != nil {
		return 0, err
	}
	known := make(map[cosign.LogKey]bool, len(list))
	for _, e := range list {
		known[e.key] = true
	}
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	for _, e := range more {
		if !known[e.key] {
			known[e.key], text = true, fmt.Appendln(text, e)
			added++
		}
	}
	return added, homedir.WriteFile(f.path(gatesFile), text)
}

func enrolCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "enrol DIR [KEY...]", Aliases: []string{"enroll"}, Short: "Let gates publish to the log",
		Long: `Add gates' verifier keys to DIR/gates.txt, from the arguments or else from standard
input, one to a line. A running server needs no restart. A gate whose key
has been rotated needs its new key enrolled too.`,
		Example: "  chit audit publish key | chit-log enrol fleet", Args: takes(math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, in := "standard input", cmd.InOrStdin()
			if keys := args[1:]; len(keys) > 0 && (len(keys) > 1 || keys[0] != "-") || ui.IsTerminal(in) {
				name, in = "the keys given", strings.NewReader(strings.Join(keys, "\n"))
			}
			list, err := parseEnrolments(name, in)
			if err != nil {
				return err
			}
			if len(list) == 0 {
				return errors.New("no key was given; `chit audit publish key` prints a gate's")
			}
			added, err := folder(args[0]).enrol(list)
			if err != nil {
				return err
			}
			if asJSON {
				return printable.JSON(cmd.OutOrStdout(), map[string]int{"enrolled": added, "already": len(list) - added})
			}
			ui.Say(cmd, "%d enrolled, %d already were", added, len(list)-added)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
