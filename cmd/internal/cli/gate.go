package cli

import (
	"bufio"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/printable"
)

const requestMembers = "id, tool, args and session"

// An origin is who asks, and from where. It comes from flags, never from the request.
type origin struct {
	sender, session string
}

func (o *origin) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.sender, "sender", "", "ask as the policy's sender `NAME` (default local); a daemon goes by the token instead")
	cmd.Flags().StringVar(&o.session, "session", "", "put every request in the session `NAME`")
}

func (o *origin) stamp(r *gate.Request, dir string) {
	r.Sender, r.Dir = o.sender, dir
	if o.session != "" {
		r.Session = o.session
	}
}

// workingDir is empty if it is unknown, and then relative paths are refused.
func workingDir() string {
	dir, _ := os.Getwd()
	return dir
}

// A tally works out the exit status of a series of answers.
type tally struct{ undecided, denied, asked bool }

// An unanswered is the line for a request that got no ruling. It denies.
type unanswered struct {
	ID       string              `json:"id,omitzero"`
	Decision governance.Decision `json:"decision"`
	Reason   string              `json:"reason"`
	Message  string              `json:"message"`
}

// add counts an answer, and gives what to print for it.
func (t *tally) add(a gate.Answer, err error) any {
	if err == nil {
		switch {
		case a.Decision == governance.Ask:
			t.asked = true
		case !a.Allowed():
			t.denied = true
		}
		return &a
	}
	line := &unanswered{ID: a.ID, Decision: governance.Deny, Reason: "error", Message: err.Error()}
	if _, malformed := errors.AsType[*gate.RequestError](err); malformed {
		line.Reason, t.denied = "bad_request", true
	} else {
		t.undecided = true
	}
	return line
}

func (t *tally) exit() error {
	switch {
	case t.undecided:
		return ui.ExitUsage
	case t.denied:
		return ui.ExitRefused
	case t.asked:
		return ui.ExitUnproven
	}
	return nil
}

func (g *globals) gateCommand() *cobra.Command {
	var from origin
	cmd := &cobra.Command{
		Use:   "gate",
		Short: "Decide requests from standard input, and record each decision",
		Long: `Read requests as JSON Lines and answer each with a line, once its decision is
signed and on disk. A request has "tool" and may have "id", "args" and "session".
Act only on "decision":"allow".

Exit 0 if all were allowed, else 1 if any was denied, else 3 if any waits for
approval. Exit 2 means that the gate could not decide.`,
		Example: `  echo '{"id":"c1","tool":"pay","args":{"to":"acme","amount_micro":250000}}' | chit gate`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := g.connect(cmd)
			if err != nil {
				return err
			}
			defer client.Close()
			return answerAll(cmd, client, &from)
		},
	}
	from.flags(cmd)
	cmd.Flags().Bool("json", true, "answers are always JSON")
	return cmd
}

// answerAll reads ahead of its answers, so that piped requests share syncs.
func answerAll(cmd *cobra.Command, client gate.Client, from *origin) error {
	const inFlight, large = 512, 64 << 10
	pending, read := make(chan func() (gate.Answer, error), inFlight), make(chan error, 1)
	go func() {
		defer close(pending)
		dir := workingDir()
		read <- eachLine(cmd, "request", func(number int, line []byte) error {
			var r gate.Request
			malformed := decodeLine(number, line, &r, requestMembers)
			wait := func() (gate.Answer, error) { return gate.Answer{ID: r.ID}, malformed }
			from.stamp(&r, dir)
			r.Unscreened = true
			if malformed == nil {
				wait = client.Submit(cmd.Context(), r)
			}
			if len(line) > large { // reading further ahead would hold too much
				answer, err := wait()
				wait = func() (gate.Answer, error) { return answer, err }
			}
			pending <- wait
			return nil
		})
	}()
	var total tally
	out := bufio.NewWriter(cmd.OutOrStdout())
	for wait := range pending {
		answer, err := wait()
		alreadyUndecided := total.undecided
		writeErr := printable.JSON(out, total.add(answer, err))
		if writeErr == nil && total.undecided && !alreadyUndecided {
			ui.Say(cmd, "%v", err)
		}
		if len(pending) == 0 || out.Available() < 1024 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(out.Flush(), <-read); err != nil {
		return err
	}
	return total.exit()
}
