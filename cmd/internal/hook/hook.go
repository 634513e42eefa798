// Package hook puts the tools of agent hosts behind the gate, and registers chit in their settings.
// Each host has one file, which turns its events into the tools and arguments that the policy knows.
//
// Most hosts let a call proceed when a hook crashes, prints nonsense or runs out of time. So every failure
// here is a refusal, or an error for the caller to turn into exit status 2, well before the host's own time limit.
package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chit/chit/cmd/internal/marks"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
	"github.com/chit/chit/internal/stack"
	"github.com/chit/chit/receipt"
)

const (
	// DefaultDeadline is how long a run may take before it blocks the call.
	DefaultDeadline = 5 * time.Second
	// MaxDeadline leaves a margin below the limit that Install gives the host.
	MaxDeadline = 25 * time.Second
	hostTimeout = 60 * time.Second
)

// A Hook answers one event.
type Hook struct {
	Host        *Host
	Connect     func(context.Context) (gate.Client, error)
	Deadline    time.Duration
	Sender      string
	Protect     []string // files that the hook needs, and so no tool may touch
	KeepSecrets bool     // leave credentials in the results that the model gets
	// SameHome reports whether `chit proxy` with this --home, or none, would ask the hook's own gate.
	SameHome func(dir string) bool
}

// Run reads an event and gives what to print, which may be nothing. The
// deadline covers everything, even input that never ends or a disk that hangs.
func (h Hook) Run(ctx context.Context, in io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, h.Deadline,
		fmt.Errorf("no answer within %s; another chit process may be holding the log: run `chit doctor`", h.Deadline))
	defer cancel()
	text, err := withDeadline(ctx, func() ([]byte, error) { return readInput(in) })
	if err != nil {
		return h.Host.fail(err)
	}
	e, err := parseEvent(h.Host, text)
	if err != nil {
		return e.host.fail(err)
	}
	var output []byte
	switch {
	case e.phase == ignored || h.behindProxy(e):
	case e.phase == before:
		output, err = withDeadline(ctx, func() ([]byte, error) { return h.decide(ctx, e) })
	case e.phase == afterBatch:
		output = h.checkBatch(e)
	case e.phase == newTurn: // a failure here must not block what the person has typed
		_, _ = withDeadline(ctx, func() (bool, error) {
			h.closeDeclined(ctx, e)
			return true, nil
		})
	default:
		output, err = h.record(ctx, e)
	}
	if err != nil && e.phase == before {
		return e.host.fail(err)
	}
	return output, err
}

// withDeadline gives up on work when ctx ends. A panic in work ends the program with status 2 as well.
func withDeadline[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		stack.Reserve()
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// request is the call of an event. The host's cwd follows a shell's cd, and the project does not.
func (h Hook) request(e *event) gate.Request {
	r := gate.Request{
		ID: e.id, Tool: e.tool, Args: json.RawMessage(e.args), Session: e.session, Sender: h.Sender,
		Dir: e.dir, Remote: e.remote, Prompt: e.canPrompt, Protect: slices.Concat(h.Protect, e.host.privateFiles()),
		Unscreened: e.unfiltered || e.tool != "Grep" && !isShell(e.tool), // the layout of another tool's result is not known
	}
	if filepath.IsAbs(e.project) {
		r.Project = e.project
	}
	return r
}

func (h Hook) decide(ctx context.Context, e *event) ([]byte, error) {
	if writesMark(e) {
		return e.host.refuse(governance.Deny, "chit: "+marks.Advice), nil
	}
	g, err := h.Connect(ctx)
	if err != nil {
		return nil, err
	}
	answer, err := g.Decide(ctx, h.request(e))
	if err != nil {
		return nil, err
	}
	decision, reason := governance.Deny, answer.Message
	switch {
	case answer.Allowed(): // saying so would skip the user's own prompts
		return nil, nil
	case answer.Decision == governance.Ask && answer.Prompt && e.canPrompt:
		decision = governance.Ask
		reason = fmt.Sprintf("this call is %s; a yes is logged as an unsigned approval. With no prompt, the owner can run `chit approve %s`",
			answer.Risk, answer.Approval)
	case answer.Reason == reasons.PathRefused:
		reason += pathAdvice(e)
	}
	return e.host.refuse(decision, "chit: "+reason), nil
}

// pathAdvice names the file of a refused edit, if it is outside the project, as a folder added to the host is.
// Otherwise it tells the model what to do in place of looking for a way round.
func pathAdvice(e *event) string {
	path := fieldsOf(e.args).text("file_path")
	if !slices.Contains(editors(), e.tool) || !filepath.IsAbs(path) || strings.HasPrefix(path, e.project+string(filepath.Separator)) {
		return ". If this step is needed, ask the user to do it; `chit policy check` lists the protected files"
	}
	return fmt.Sprintf(". %q is outside the project; to allow its folder, the owner adds that to files.write.allow in policy.yaml "+
		"and runs `chit policy seal`", redact.Text(path, redact.All))
}

const redactionNote = "chit replaced secrets in this result with [REDACTED:…] marks. " +
	"The real values are still in place at their source: do not write the marks back."

func (h Hook) record(ctx context.Context, e *event) ([]byte, error) {
	connect := sync.OnceValues(func() (gate.Client, error) { return h.Connect(ctx) })
	clean := []byte(e.result)
	if len(clean) > canon.MaxSize {
		clean = withhold(clean)
	}
	clean, notes := h.screen(ctx, connect, e, clean)
	if !h.KeepSecrets {
		var found bool
		clean, found = redact.JSON(clean, redact.Credentials)
		if found {
			notes = append(notes, redactionNote)
		}
	}
	outcome := gate.Outcome{
		ID: e.id, Tool: e.tool, Args: json.RawMessage(e.args), Session: e.session, Sender: h.Sender, Status: receipt.Completed, Result: clean,
	}
	if e.failed {
		outcome.Status = receipt.Failed
	}
	if e.final {
		outcome.Result = json.RawMessage(e.result)
	}
	if e.tool == "AskUserQuestion" || e.tool == "ExitPlanMode" { // the host adds the person's answers to their arguments
		outcome.Args = nil
	}
	_, err := withDeadline(ctx, func() ([]byte, error) {
		g, err := connect()
		if err != nil {
			return nil, err
		}
		return g.Record(ctx, outcome)
	})
	if err != nil {
		err = fmt.Errorf("the tool ran, but has no receipt: %w", err)
	}
	if bytes.Equal(clean, e.result) {
		return nil, err
	}
	// The host may read our output only on status 0, so a failure must travel inside it.
	if err != nil {
		notes = append(notes, errorText(err))
	}
	return e.host.replace(e, clean, strings.Join(notes, "\n")), nil
}

func errorText(err error) string { return "chit: " + redact.Text(err.Error(), redact.Messages) }
