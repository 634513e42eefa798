package mcp

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/textproto"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// ParseHeaders reads lines of NAME: VALUE, with blank lines and comments. Its errors repeat no value.
func ParseHeaders(text string) (http.Header, error) {
	headers, number := http.Header{}, 0
	reserved := []string{"Accept", "Connection", "Content-Length", "Content-Type", "Host", "Last-Event-Id", "Transfer-Encoding"}
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		read, err := textproto.NewReader(bufio.NewReader(strings.NewReader(line + "\n\n"))).ReadMIMEHeader()
		for name, values := range read {
			if slices.Contains(reserved, name) || strings.HasPrefix(name, "Mcp-") {
				return nil, fmt.Errorf("line %d sets %s, which the proxy must set itself; remove it", number, name)
			}
			if isPlainName(name) && values[0] != "" {
				headers.Add(name, values[0])
			} else {
				read = nil
			}
		}
		if err != nil || len(read) == 0 {
			return nil, fmt.Errorf("line %d is not a header; write NAME: VALUE, as in Authorization: Bearer TOKEN", number)
		}
	}
	return headers, nil
}

// mirror repeats parts of a request in its headers, as revision 2026-07-28 asks for the sake of routers.
// The schema is that of the tool which the request calls, if any.
func mirror(h http.Header, m message, schema canon.Doc) {
	params := m.Get("params").Doc()
	h.Set("Mcp-Method", m.method)
	switch m.method {
	case methodCall, "prompts/get":
		h.Set("Mcp-Name", headerValue(params.Text("name")))
	case "resources/read":
		h.Set("Mcp-Name", headerValue(params.Text("uri")))
	}
	mirrorArguments(h, schema, params.Get("arguments").Doc())
}

func mirrorArguments(h http.Header, schema, args canon.Doc) {
	given := membersOf(args)
	for name, item := range schema.Get("properties").Doc().Members() {
		property, value := item.Doc(), given[string(name)]
		header := property.Text("x-mcp-header")
		switch {
		case value.Missing():
		case value.Kind() == '{':
			mirrorArguments(h, property, value.Doc())
		case header != "" && value.Kind() == '"':
			h.Set("Mcp-Param-"+header, headerValue(value.Text()))
		case header != "":
			h.Set("Mcp-Param-"+header, headerValue(string(value)))
		}
	}
}

// headerValue wraps in base64 the text that a header cannot carry as it is.
func headerValue(text string) string {
	const before, after = "=?base64?", "?="
	plain := text == strings.TrimSpace(text) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if plain && (!strings.HasPrefix(text, before) || !strings.HasSuffix(text, after)) {
		return text
	}
	return before + base64.StdEncoding.EncodeToString([]byte(text)) + after
}
