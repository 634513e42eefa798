package hook

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/split"
)

// maxInput is more than a host can hold in one string. A call is held to canon.MaxSize.
const maxInput = 1 << 30

type phase uint8

const (
	ignored phase = iota
	before
	after
	afterBatch
	newTurn
)

// An event is what a host has sent, in the policy's terms.
type event struct {
	host              *Host
	input             fields
	phase             phase
	id, tool, session string
	dir, project      string
	args, result      jsontext.Value
	server            *server // of an MCP tool, if the host tells how it was started
	remote, canPrompt bool
	unfiltered        bool // the host may show the model a command's output before the hook sees it
	failed            bool
	final             bool                // the host takes no other result
	ungroup           func(string) string // puts a file's name before each line of a search's result
}

// fields are an object's members. Those that a host adds later are ignored.
type fields map[string]jsontext.Value

// lenient reads any result, since one that could not be read would reach the model as it is.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// decode gives the zero value for what is absent or of another type.
func decode[T any](value []byte) (decoded T) {
	_ = json.Unmarshal(value, &decoded, lenient())
	return decoded
}

func fieldsOf(value []byte) fields         { return decode[fields](value) }
func (f fields) text(name string) string   { return decode[string](f[name]) }
func (f fields) object(name string) fields { return fieldsOf(f[name]) }

type members = map[string]any

// encode is for strings, and values that have been read as JSON, neither of which can fail.
func encode(value any) []byte {
	text, _ := json.Marshal(value, lenient(), json.Deterministic(true))
	return text
}

func readInput(in io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(split.Text(in), maxInput))
}

func parseEvent(host *Host, text []byte) (*event, error) {
	e := &event{host: host}
	unreadable := func(err error) error {
		return fmt.Errorf("cannot read the hook's input: %w; %s runs this command, after `chit hook install`", err, host.Title)
	}
	if !jsontext.Value(text).IsValid(lenient()) {
		return e, unreadable(errors.New("it is not one JSON value"))
	}
	e.input = fieldsOf(text)
	if err := host.read(e); err != nil || e.phase != before && e.phase != after {
		return e, err
	}
	switch {
	case e.tool == "":
		return e, errors.New("the hook's input has no tool_name")
	case e.phase == before && e.args.Kind() != '{':
		return e, errors.New("the hook's input has no tool_input object")
	}
	if e.phase == before {
		if _, err := (&canon.Parser{Numbers: canon.Keep}).Parse(text); err != nil {
			return e, unreadable(err)
		}
	}
	e.project = cmp.Or(e.project, e.dir)
	if isShell(e.tool) {
		e.dropRemarks()
	}
	if e.id == "" { // the gate takes the latest open call of an id, and compares the arguments itself
		sum := sha256.Sum256([]byte(e.tool))
		e.id = fmt.Sprintf("%s-%x", e.host.Name, sum[:4])
	}
	return e, nil
}

func isShell(tool string) bool { return tool == "Bash" || tool == "PowerShell" || tool == "Monitor" }

func editors() []string { return []string{"Edit", "MultiEdit", "NotebookEdit", "Write"} }

// dropRemarks leaves out what a model words afresh each time, so that an approved command is the same call when it is retried.
func (e *event) dropRemarks() {
	args := fieldsOf(e.args)
	for _, name := range []string{"description", "timeout", "timeout_ms", "initial_wait"} {
		delete(args, name)
	}
	e.args = encode(args)
}

// An alias says which of the policy's tools one of a host's is.
type alias struct {
	tool string
	args renames
	dir  string // the argument that says where a command runs
}

// renames maps the host's names for arguments to the policy's.
type renames map[string]string

// translate renames a tool and its arguments. One with no alias keeps its name.
func (e *event) translate(aliases map[string]alias) error {
	a, ok := aliases[e.tool]
	if !ok || e.args.Kind() != '{' {
		return nil
	}
	args := fieldsOf(e.args)
	for _, from := range slices.Sorted(maps.Keys(a.args)) {
		to := a.args[from]
		if args[to] != nil && e.phase == before { // the gate would judge it, and the host would not use it
			return fmt.Errorf("%s takes no argument %s; use %s", e.tool, to, from)
		}
		if args[from] != nil {
			args[to] = args[from]
			delete(args, from)
		}
	}
	if dir := args.text(a.dir); a.dir != "" && dir != "" {
		if strings.ContainsAny(dir[:1], "~$%") && e.phase == before {
			return fmt.Errorf("give %s as a whole path", a.dir)
		}
		e.project, e.dir = cmp.Or(e.project, e.dir), fromDir(e.dir, dir)
	}
	e.tool, e.args = a.tool, encode(args)
	return nil
}

func fromDir(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// readCommon takes the members that Claude Code named, and others have copied.
func (e *event) readCommon() {
	in := e.input
	e.id, e.session, e.dir = in.text("tool_use_id"), in.text("session_id"), in.text("cwd")
	e.tool, e.args, e.result = in.text("tool_name"), in["tool_input"], in["tool_response"]
}

// readPhase looks up the event's name.
func (e *event) readPhase(member string, phases map[string]phase) error {
	var known bool
	e.phase, known = phases[e.input.text(member)]
	if !known {
		return fmt.Errorf("%s must be one of %s; is --host right?", member, strings.Join(slices.Sorted(maps.Keys(phases)), ", "))
	}
	return nil
}

// plainText gives a result as the text that a model would read.
func plainText(result jsontext.Value) string {
	if result.Kind() == '"' {
		return decode[string](result)
	}
	return string(result)
}

func withNote(text, note string) string {
	if note == "" {
		return text
	}
	return text + "\n" + note
}

// withhold empties a result that is too large to scan. It keeps the shape, without which a host may refuse the replacement.
func withhold(result []byte) []byte {
	const notice, short = "[chit withheld this: the result is over 16 MiB. Ask for less of it]", 256
	var out bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewBuffer(result), lenient()), jsontext.NewEncoder(&out, lenient())
	for {
		start := decoder.InputOffset()
		token, err := decoder.ReadToken()
		if err != nil {
			return bytes.TrimSpace(out.Bytes())
		}
		if token.Kind() == '"' && decoder.InputOffset()-start > short {
			token = jsontext.String(notice)
		}
		_ = encoder.WriteToken(token) // the tokens are those of a valid value
	}
}
