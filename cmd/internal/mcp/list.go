package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/printable"
)

// A tool is what a server says of one of its tools.
type tool struct {
	name, description   string
	input, output       canon.Doc // schemas
	readOnly, openWorld bool
	floor               identity.Band // the lowest risk that its hints imply
}

// toolsOf reads a page of tools/list. Only a hint that is present counts: were
// the protocol's cautious defaults applied, the owner could give no low band to
// any tool of a server that sends no hints.
func toolsOf(result canon.Doc) []tool {
	var tools []tool
	for _, item := range result.Get("tools").Items() {
		doc := item.Doc()
		hints := doc.Get("annotations").Doc()
		t := tool{name: doc.Text("name"), description: doc.Text("description"), readOnly: hints.Get("readOnlyHint").Kind() == 't'}
		switch {
		case hints.Get("destructiveHint").Kind() == 't' && !t.readOnly:
			t.floor = identity.Execute
		case hints.Get("readOnlyHint").Kind() == 'f':
			t.floor = identity.Write
		}
		t.openWorld = hints.Get("openWorldHint").Kind() == 't'
		t.input, t.output = doc.Get("inputSchema").Doc(), doc.Get("outputSchema").Doc()
		tools = append(tools, t)
	}
	return tools
}

const maxPages = 1000

// capabilities claims them all, since a server offers some tools only to a client that has one.
const capabilities = `{"roots":{},"sampling":{},"elicitation":{"form":{},"url":{}},` +
	`"tasks":{"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}}}`

// A lister is a client that can only ask a server for its tools.
type lister struct {
	server  transport
	replies chan message
	lastID  int
}

func listTools(ctx context.Context, server Server, stderr io.Writer) ([]tool, error) {
	ctx, cancel := context.WithCancel(ctx)
	l := &lister{server: server.transport(), replies: make(chan message)}
	err := l.server.start(stderr, func(line []byte) {
		m, err := parse(line)
		switch {
		case err != nil || m.id == nil:
		case m.method == "ping":
			l.server.send(answerTo(m.id, "result", []byte("{}")))
		case m.method == "roots/list":
			l.server.send(answerTo(m.id, "result", []byte(`{"roots":[]}`)))
		case m.method != "":
			l.server.send(errorResponse(m.id, codeRequest, "only listing tools"))
		default:
			select {
			case l.replies <- m:
			case <-ctx.Done():
			}
		}
	})
	if err != nil {
		cancel()
		return nil, err
	}
	tools, err := l.list(ctx)
	cancel()
	stopErr := l.server.stop()
	if err != nil {
		return nil, errors.Join(err, stopErr)
	}
	return tools, nil
}

func (l *lister) list(ctx context.Context) ([]tool, error) {
	// The handshake goes first: an old server may exit on any other opening, while a new one only declines it.
	info := fmt.Sprintf(`{"name":"chit","version":%s}`, canon.String(ui.Version()))
	hello := `{"protocolVersion":"2025-11-25","capabilities":` + capabilities + `,"clientInfo":` + info + `}`
	reply, err := l.request(ctx, methodInitialize, canon.Value(hello))
	if err != nil {
		return nil, err
	}
	text := `{"_meta":{"` + versionKey + `":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":` + capabilities + `,"io.modelcontextprotocol/clientInfo":` + info + `}}`
	if reply.Get("error").Missing() {
		text = "{}"
		l.server.send([]byte(`{"jsonrpc":"2.0","method":"` + methodInitialized + `"}`))
		// A server adds those tools as it takes the notification, which it may not have done by the next request.
		if _, err := l.request(ctx, "ping", canon.Value("{}")); err != nil {
			return nil, err
		}
	}
	params, err := parseExact([]byte(text))
	if err != nil {
		return nil, err
	}
	var tools []tool
	for range maxPages {
		reply, err := l.request(ctx, methodList, params.Value())
		if err != nil {
			return nil, err
		}
		if failure := reply.Get("error"); !failure.Missing() {
			cause := printable.Clip(redact.Text(failure.Doc().Text("message"), redact.All), 200)
			return nil, fmt.Errorf("the server would not list its tools: %s", cause)
		}
		page := reply.Get("result").Doc()
		tools = append(tools, toolsOf(page)...)
		if page.Text("nextCursor") == "" {
			return tools, nil
		}
		params = params.With("cursor", page.Get("nextCursor"))
	}
	return nil, fmt.Errorf("the server's list of tools runs past %d pages", maxPages)
}

func (l *lister) request(ctx context.Context, method string, params canon.Value) (message, error) {
	l.lastID++
	l.server.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"%s","params":%s}`, l.lastID, method, params))
	for {
		select {
		case m := <-l.replies:
			if string(m.id) == strconv.Itoa(l.lastID) {
				return m, nil
			}
		case <-l.server.ended():
			return message{}, fmt.Errorf("the server did not answer %s; does it speak MCP on standard input and output?", method)
		case <-ctx.Done():
			return message{}, fmt.Errorf("the server did not answer %s in time; allow longer with --timeout", method)
		}
	}
}
