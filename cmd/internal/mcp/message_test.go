package mcp

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzParse compares the proxy with a reader that folds case and takes the last of a repeated name.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"b":1}}}`,
		`{"id":"x","method":"ping","Method":"tools/call"}`,
		`{"id":1,"method":"tools/call","params":{"name":"a","Name":"b"}}`,
		`{"id":1,"result":null}`, `[{"id":1}]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		m, err := parse(line)
		if err != nil {
			if id, _ := recoverID(line); !json.Valid(errorResponse(id, codeParse, err.Error())) {
				t.Fatalf("the refusal of %q is not JSON", line)
			}
			return
		}
		var lenient struct {
			Method string
			Params struct{ Name string }
		}
		_ = json.Unmarshal(m.line, &lenient)
		if lenient.Method != m.method || bytes.ContainsRune(m.line, '\r') {
			t.Fatalf("%q is %q to the proxy and %q to a server", line, m.method, lenient.Method)
		}
		if call, err := parseCall(m.Get("params").Doc()); err == nil && call.name != lenient.Params.Name {
			t.Fatalf("%q calls %q to the proxy and %q to a server", line, call.name, lenient.Params.Name)
		}
	})
}
