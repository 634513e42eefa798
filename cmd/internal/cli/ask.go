package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/printable"
)

var errNoTerminal = errors.New("there is no terminal to ask at")

// atTerminal runs a question on the person's terminal. When data is piped in, that is no longer stdin.
func atTerminal(cmd *cobra.Command, ask func(tty *os.File) error) error {
	if in, ok := cmd.InOrStdin().(*os.File); ok && ui.IsTerminal(in) {
		return ask(in)
	}
	if !ui.IsTerminal(cmd.ErrOrStderr()) {
		return errNoTerminal
	}
	name := "/dev/tty"
	if runtime.GOOS == "windows" {
		name = "CONIN$"
	}
	tty, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return errNoTerminal
	}
	defer tty.Close()
	return ask(tty)
}

// confirm asks a yes/no question, and gives nil only for a yes. Away from a
// terminal it fails and names --yes, which the caller is to offer.
func confirm(cmd *cobra.Command, question string) error {
	err := atTerminal(cmd, func(tty *os.File) error {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s [y/N] ", printable.Safe(question))
		line, _ := bufio.NewReader(tty).ReadString('\n')
		answer := strings.ToLower(strings.TrimSpace(line))
		if answer == "y" || answer == "yes" {
			return nil
		}
		ui.Say(cmd, "nothing was done")
		return ui.ExitRefused
	})
	if errors.Is(err, errNoTerminal) {
		return fmt.Errorf("%w; pass --yes to go ahead", err)
	}
	return err
}

// askHidden reads a line without showing it.
func askHidden(cmd *cobra.Command, prompt string) (answer custody.Secret, err error) {
	err = atTerminal(cmd, func(tty *os.File) error {
		fd := int(tty.Fd())
		state, err := term.GetState(fd)
		if err != nil {
			return err
		}
		// Left to itself, Ctrl-C would end the program with the echo still off.
		interrupted, read := make(chan os.Signal, 1), make(chan error, 1)
		signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
		defer signal.Stop(interrupted)
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: ", prompt)
		defer fmt.Fprintln(cmd.ErrOrStderr())
		var line []byte
		go func() {
			var err error
			line, err = term.ReadPassword(fd)
			read <- err
		}()
		select {
		case err := <-read:
			answer = custody.NewSecret(line)
			return err
		case <-interrupted:
			return errors.Join(errors.New("interrupted"), term.Restore(fd, state))
		}
	})
	return answer, err
}

// A secretSource is a one-line secret that comes from the file that a flag names, or else from a hidden prompt.
type secretSource struct {
	what, flag, file string
	twice            bool // it is being chosen, so a slip of the finger would go unseen
}

func (s secretSource) read(cmd *cobra.Command) (custody.Secret, error) {
	secret, err := s.readLines(cmd)
	switch {
	case err == nil && len(secret.Reveal()) == 0:
		err = fmt.Errorf("the %s is empty", s.what)
	case err == nil && bytes.ContainsAny(secret.Reveal(), "\r\n"):
		err = fmt.Errorf("%s has more than one line; it must hold the %s alone", s.file, s.what)
	}
	return secret, err
}

// reader is read, for a function that asks only when it must.
func (s secretSource) reader(cmd *cobra.Command) func() (custody.Secret, error) {
	return func() (custody.Secret, error) { return s.read(cmd) }
}

// readLines is read for a secret that may run over several lines.
func (s secretSource) readLines(cmd *cobra.Command) (custody.Secret, error) {
	if s.file != "" {
		return custody.ReadText(s.file)
	}
	secret, err := askHidden(cmd, "Enter the "+s.what)
	if errors.Is(err, errNoTerminal) {
		err = fmt.Errorf("the %s is needed, and %w; pass %s FILE", s.what, err, s.flag)
	}
	if err != nil || !s.twice || len(secret.Reveal()) == 0 {
		return secret, err
	}
	again, err := askHidden(cmd, "Enter it again")
	if err == nil && !bytes.Equal(secret.Reveal(), again.Reveal()) {
		err = errors.New("the two differ; nothing was changed")
	}
	return secret, err
}
