// Package hook speaks Claude Code's hook protocol for its three tool events,
// and registers chit in Claude Code's settings.
//
// The host lets a call proceed when a hook crashes, prints nonsense or runs out
// of time. So every failure here is an error for the caller to turn into exit
// status 2, the one status that blocks, well before the host's own time limit.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/split"
	"github.com/chit/chit/receipt"
)

const (
	preToolUse         = "PreToolUse"
	postToolUse        = "PostToolUse"
	postToolUseFailure = "PostToolUseFailure"
)

const (
	// DefaultDeadline is how long a run may take before it blocks the call.
	DefaultDeadline = 5 * time.Second
	// MaxDeadline leaves a margin below the limit that Install gives the host.
	MaxDeadline = 25 * time.Second
	hostTimeout = 30 * time.Second
)

// A Hook answers one event.
type Hook struct {
	Connect     func(context.Context) (gate.Client, error)
	Deadline    time.Duration
	Sender      string
	Project     string   // the folder in which the host was started, if known
	Protect     []string // files that the hook needs, and so no tool may touch
	KeepSecrets bool     // leave credentials in the results that the model gets
}

// Run reads an event and gives what to print, which may be nothing. The
// deadline covers everything, even input that never ends or a disk that hangs.
func (h Hook) Run(ctx context.Context, in io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, h.Deadline,
		fmt.Errorf("no answer within %s; another chit process may be holding the log: run `chit doctor`", h.Deadline))
	defer cancel()
	e, err := withDeadline(ctx, func() (event, error) { return read(in) })
	switch {
	case err != nil:
		return nil, err
	case e.name == preToolUse:
		return withDeadline(ctx, func() ([]byte, error) { return h.decide(ctx, e) })
	}
	return h.record(ctx, e)
}

// withDeadline gives up on work when ctx ends. A panic in work ends the program with status 2 as well.
func withDeadline[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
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

// An event is the host's input. Members that it adds later are ignored.
type event struct {
	canon.Doc
	name, id, tool, session string
	args                    json.RawMessage
}

func read(in io.Reader) (event, error) {
	text, err := split.ReadText(in)
	var doc canon.Doc
	if err == nil {
		doc, err = (&canon.Parser{Numbers: canon.Keep}).Parse(text)
	}
	if err != nil {
		return event{}, fmt.Errorf("cannot read the hook's input: %w; Claude Code runs this command, after `chit hook install`", err)
	}
	e := event{
		Doc: doc, name: doc.Text("hook_event_name"), id: doc.Text("tool_use_id"), session: doc.Text("session_id"),
		tool: doc.Text("tool_name"), args: json.RawMessage(doc.Get("tool_input")),
	}
	switch {
	case e.name != preToolUse && e.name != postToolUse && e.name != postToolUseFailure:
		return e, fmt.Errorf("hook_event_name must be %s, %s or %s", preToolUse, postToolUse, postToolUseFailure)
	case e.tool == "":
		return e, errors.New("the hook's input has no tool_name")
	case doc.Get("tool_input").Kind() != '{':
		return e, errors.New("the hook's input has no tool_input object")
	}
	return e, nil
}

// request is the call of an event. The host's cwd follows a shell's cd, and the project does not.
func (h Hook) request(e event) gate.Request {
	r := gate.Request{ID: e.id, Tool: e.tool, Args: e.args, Session: e.session, Sender: h.Sender, Dir: e.Text("cwd"), Protect: h.Protect}
	if filepath.IsAbs(h.Project) {
		r.Project = h.Project
	}
	return r
}

func editors() []string { return []string{"Edit", "MultiEdit", "NotebookEdit", "Write"} }

func (h Hook) decide(ctx context.Context, e event) ([]byte, error) {
	g, err := h.Connect(ctx)
	if err != nil {
		return nil, err
	}
	// The host does not promise a prompt where prompts are off, and without an id nothing could show its answer.
	mode := e.Text("permission_mode")
	canPrompt := mode != "bypassPermissions" && mode != "dontAsk" && e.id != ""
	r := h.request(e)
	r.Prompt = canPrompt
	answer, err := g.Decide(ctx, r)
	if err != nil {
		return nil, err
	}
	decision, reason := governance.Deny, answer.Message
	switch {
	case answer.Allowed(): // saying so would skip the user's own prompts
		return nil, nil
	case answer.Decision == governance.Ask && answer.Prompt && canPrompt:
		decision, reason = governance.Ask, fmt.Sprintf("this call is %s; a yes is logged as an unsigned approval", answer.Risk)
	}
	return output(preToolUse, `"permissionDecision":"%s","permissionDecisionReason":%s`, decision, canon.String("chit: "+reason)), nil
}

const (
	redactionNote = "chit replaced secrets in this result with [REDACTED:…] marks. " +
		"The real values are still in place at their source: do not write the marks back."
	leakWarning = "chit: the error text of %s holds what looks like a credential, or lines of a denied file. " +
		"A hook cannot replace it, so the model has seen it; consider changing it"
)

func (h Hook) record(ctx context.Context, e event) ([]byte, error) {
	outcome := gate.Outcome{
		ID: e.id, Tool: e.tool, Args: e.args, Session: e.session, Sender: h.Sender,
		Status: receipt.Completed, Result: json.RawMessage(e.Get("tool_response")),
	}
	if e.name == postToolUseFailure {
		outcome.Status, outcome.Result = receipt.Failed, json.RawMessage(e.Get("error"))
	}
	connect := sync.OnceValues(func() (gate.Client, error) { return h.Connect(ctx) })
	clean, screened := h.screen(ctx, connect, e, outcome.Result)
	redacted := false
	if !h.KeepSecrets {
		clean, redacted = redact.JSON(clean, redact.Credentials)
	}
	if e.name == postToolUse {
		outcome.Result = clean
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
	if !redacted && !screened {
		return nil, err
	}
	// The host may read our output only on status 0, so a failure must travel inside it.
	failure := ""
	if err != nil {
		failure = "\nchit: " + redact.Text(err.Error(), redact.Messages)
	}
	if e.name == postToolUseFailure {
		warning := fmt.Sprintf(leakWarning, redact.Text(e.tool, redact.All)) + failure
		return fmt.Appendf(nil, `{"systemMessage":%s}`+"\n", canon.String(warning)), nil
	}
	if redacted {
		failure = redactionNote + failure
	}
	if failure == "" { // a note of what was screened would itself tell what a pattern matches
		return output(postToolUse, `"updatedToolOutput":%s`, clean), nil
	}
	return output(postToolUse, `"updatedToolOutput":%s,"additionalContext":%s`, clean, canon.String(failure)), nil
}

func output(event, members string, values ...any) []byte {
	return fmt.Appendf(nil, `{"hookSpecificOutput":{"hookEventName":"%s",%s}}`+"\n", event, fmt.Sprintf(members, values...))
}
