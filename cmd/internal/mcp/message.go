// Package mcp puts the gate between a Model Context Protocol client and a
// server, which is a child process or speaks Streamable HTTP.
//
// The proxy takes no part in the handshake, so it serves the version that
// opens with initialize and the one that does not alike. It reads each frame
// itself, and passes on none that two readers could understand differently.
package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
)

const (
	methodCall        = "tools/call"
	methodList        = "tools/list"
	methodCancel      = "notifications/cancelled"
	methodElicit      = "elicitation/create"
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"

	versionKey = "io.modelcontextprotocol/protocolVersion"
)

// JSON-RPC's error codes.
const (
	codeParse    = -32700
	codeRequest  = -32600
	codeParams   = -32602
	codeInternal = -32603
	codeSignIn   = -32042 // MCP's own: the person must first visit a link
)

// tailSize is how much of an overlong line's end is kept, since some senders put the id last.
const tailSize = 256

// readLines calls handle with each line that is not blank, which handle may keep.
// A line over the limit arrives without its middle, but still too long to parse.
func readLines(r io.Reader, handle func(line []byte)) {
	in := bufio.NewReaderSize(r, 64<<10)
	const most = canon.MaxSize + 2*tailSize
	var line []byte
	for {
		part, err := in.ReadSlice('\n')
		line = append(line, part...)
		if len(line) > most {
			line = append(line[:most-tailSize], line[len(line)-tailSize:]...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(line) < most {
			line = bytes.Trim(bytes.TrimPrefix(line, []byte("\ufeff")), " \t\r\n")
		}
		if len(line) > 0 {
			handle(line)
		}
		line = nil
		if err != nil {
			return
		}
	}
}

// unbatch calls handle with each message of a batch, as servers of revision 2025-03-26 may send, or else with the line.
func unbatch(line []byte, handle func(line []byte)) {
	if line[0] != '[' {
		handle(line)
		return
	}
	batch, err := parseExact(line)
	if err != nil || !bytes.HasPrefix(batch.Value(), []byte("[{")) {
		handle(line)
		return
	}
	for _, item := range batch.Value().Items() {
		handle(item)
	}
}

// A message is one JSON-RPC request, notification or response.
type message struct {
	canon.Doc
	line   []byte
	id     canon.Value // nil in a notification
	method string      // empty in a response
}

func parseExact(text []byte) (canon.Doc, error) {
	return (&canon.Parser{Numbers: canon.Keep}).Parse(text)
}

// parse reads a frame strictly. Some readers match names in any letter case,
// take the last of a repeated name, or stop at a NUL, and none of them may see
// a call where the proxy saw something else.
func parse(line []byte) (message, error) {
	doc, err := parseExact(line)
	if err != nil {
		return message{}, err
	}
	if doc.Value().Kind() != '{' {
		return message{}, errors.New("it is not one JSON object; send the parts of a batch one to a line")
	}
	for name := range doc.Members() {
		if !slices.ContainsFunc([]string{"jsonrpc", "id", "method", "params", "result", "error"}, name.Is) {
			return message{}, errors.New("it has a member that JSON-RPC does not define")
		}
	}
	m := message{Doc: doc, line: line, id: doc.Get("id"), method: doc.Text("method")}
	isRequest := doc.Has("method")
	hasOutcome := doc.Has("result") || !doc.Get("error").Missing()
	switch {
	case isRequest && (doc.Has("result") || doc.Has("error")), !isRequest && !hasOutcome:
		return message{}, errors.New("it is neither a request nor a response")
	case isRequest && (!isPlainName(m.method) || m.method != methodCall && strings.EqualFold(m.method, methodCall)):
		return message{}, errors.New("its method is not a plain name")
	case isRequest && m.id != nil && m.id.Kind() != '"' && (m.id.Kind() != '0' || bytes.ContainsAny(m.id, ".eE")):
		return message{}, errors.New("its id is neither a string nor an integer")
	}
	// A carriage return is white space to JSON, but ends the line for some readers.
	for i, c := range line {
		if c == '\r' {
			line[i] = ' '
		}
	}
	return m, nil
}

// isPlainName reports whether a name is printable ASCII without spaces.
func isPlainName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}

// A toolCall is the params of tools/call.
type toolCall struct {
	name            string
	args            canon.Value
	state           canon.Value // from the server, in a later round
	asTask          bool
	needsResultType bool // as the newer version of the protocol does
}

func parseCall(params canon.Doc) (toolCall, error) {
	for member := range params.Members() {
		name := member.Text()
		folded := strings.ToLower(name)
		if !isPlainName(name) || name == "__proto__" || name != folded && (folded == "name" || folded == "arguments") {
			return toolCall{}, errors.New("a member of params could be mistaken for name or arguments")
		}
	}
	call := toolCall{
		name: params.Text("name"), args: params.Get("arguments"), state: params.Get("requestState"),
		asTask: !params.Get("task").Missing(), needsResultType: params.Get("_meta").Doc().Has(versionKey),
	}
	if call.args.Missing() {
		call.args = canon.Value("{}")
	}
	// A server that trims or normalises names would run a tool under a name that the policy never saw.
	if !isPlainName(call.name) {
		return call, errors.New("the tool's name must be printable ASCII without spaces")
	}
	if call.args.Kind() != '{' {
		return call, errors.New("the tool's arguments must be an object")
	}
	return call, nil
}

// recoverID finds the id of a frame that parse refused, so that nobody waits for ever.
func recoverID(line []byte) (id canon.Value, isRequest bool) {
	d := jsontext.NewDecoder(bytes.NewBuffer(line), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, false
	}
	for d.PeekKind() == '"' {
		token, err := d.ReadToken()
		if err != nil {
			break
		}
		name := token.String()
		isRequest = isRequest || strings.EqualFold(name, "method")
		value, err := d.ReadValue()
		if err != nil {
			break
		}
		if name == "id" && (value.Kind() == '"' || value.Kind() == '0') {
			doc, _ := parseExact(value)
			id = doc.Value()
		}
	}
	tail := line[max(0, len(line)-tailSize):]
	if id == nil && bytes.Contains(tail, []byte(`"id"`)) {
		last, _ := parseExact(append([]byte("{"), tail[bytes.LastIndex(tail, []byte(`"id"`)):]...))
		if kind := last.Get("id").Kind(); kind == '"' || kind == '0' {
			id = last.Get("id")
		}
	}
	return id, isRequest
}

func answerTo(id canon.Value, member string, body []byte) []byte {
	if id == nil {
		id = canon.Value("null")
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"%s":%s}`, id, member, body)
}

func errorBody(code int, text string) []byte {
	return fmt.Appendf(nil, `{"code":%d,"message":%s}`, code, canon.String("chit: "+text))
}

func errorResponse(id canon.Value, code int, text string) []byte {
	return answerTo(id, "error", errorBody(code, text))
}

func textItem(text string) []byte {
	return fmt.Appendf(nil, `{"text":%s,"type":"text"}`, canon.String("chit: "+text))
}

// refusal answers a call with a tool's error, since a client may keep a JSON-RPC error
// from the model. But one that asked for a task accepts no other result than a task.
func (c toolCall) refusal(id canon.Value, text string) []byte {
	if c.asTask {
		return errorResponse(id, codeRequest, text)
	}
	resultType := ""
	if c.needsResultType {
		resultType = `,"resultType":"complete"`
	}
	return answerTo(id, "result", fmt.Appendf(nil, `{"content":[%s],"isError":true%s}`, textItem(text), resultType))
}
