package mcp

import (
	"bytes"

	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
)

const unfit = "the call was made, but its structured result is withheld: without its secrets it would not fit the tool's output schema"

// redacted gives a message from the server as the client may have it. One without secrets keeps its bytes.
// It answers req, which is nil for a message that the server sent of its own accord.
func (r *relay) redacted(m message, req *request) message {
	for _, member := range []string{"result", "error", "params"} {
		text, found := redact.JSON(m.Get(member), r.Mode)
		if !found {
			continue
		}
		clean, err := parseExact(text)
		if err != nil {
			return failure(m.id, "the server's message cannot be redacted: "+err.Error())
		}
		original := m.Get(member).Doc()
		switch {
		case member == "error" && original.Int("code") == codeSignIn:
			data := keep(clean.Get("data").Doc(), original.Get("data").Doc(), "elicitations")
			clean = withObject(clean, "data", data)
		case member == "result" && req != nil:
			clean = r.restore(clean, original, req)
			r.noteMarks(original.Value(), clean.Value())
		}
		m.Doc = m.With(member, clean.Value())
		m.line = m.Value()
	}
	return m
}

// restore puts back the parts of a result that are for the person, the client or the server, and not the model's to read.
func (r *relay) restore(clean, original canon.Doc, req *request) canon.Doc {
	switch {
	case original.Get("resultType").Is("input_required"):
		inputs := keepEach(clean.Get("inputRequests"), original.Get("inputRequests"), func(clean, original canon.Doc) canon.Doc {
			if original.Get("method").Is(methodElicit) {
				return original
			}
			return clean
		})
		if inputs != nil {
			clean = clean.With("inputRequests", inputs)
		}
		return keep(clean, original, "requestState")
	case req.method == methodList && original.Get("tools").Kind() == '[':
		clean = clean.With("tools", keepEach(clean.Get("tools"), original.Get("tools"), func(clean, original canon.Doc) canon.Doc {
			return keep(clean, original, "inputSchema", "outputSchema")
		}))
	case original.Has("structuredContent"):
		root := r.outputSchema(req)
		fitted, ok := fitter{root}.fit(clean.Get("structuredContent"), original.Get("structuredContent"), []canon.Doc{root})
		if !ok {
			return withheld(clean)
		}
		clean = clean.With("structuredContent", fitted)
	}
	if original.Has("content") {
		return clean
	}
	return keep(clean, original, "nextCursor")
}

// withheld makes a tool error of a result, since a client checks no schema against an error.
func withheld(result canon.Doc) canon.Doc {
	content := [][]byte{textItem(unfit)}
	for _, item := range result.Get("content").Items() {
		content = append(content, item)
	}
	rest := canon.Value(result.AppendWithout(nil, "structuredContent")).Doc()
	return rest.With("content", join('[', content, ']')).With("isError", canon.Value("true"))
}

func keep(clean, original canon.Doc, names ...string) canon.Doc {
	for _, name := range names {
		if original.Has(name) {
			clean = clean.With(name, original.Get(name))
		}
	}
	return clean
}

func withObject(doc canon.Doc, name string, value canon.Doc) canon.Doc {
	if doc.Get(name).Kind() != '{' {
		return doc
	}
	return doc.With(name, value.Value())
}

// keepEach mends each object in a redacted array or object.
func keepEach(clean, original canon.Value, mend func(clean, original canon.Doc) canon.Doc) canon.Value {
	return pairwise(clean, original, func(_ canon.Value, _ int, clean, original canon.Value) canon.Value {
		if clean.Kind() != '{' {
			return clean
		}
		return mend(clean.Doc(), original.Doc()).Value()
	})
}

// pairwise rebuilds a redacted array or object, with mend's version of each item or member that redaction changed.
func pairwise(clean, original canon.Value, mend func(name canon.Value, index int, clean, original canon.Value) canon.Value) canon.Value {
	var parts [][]byte
	switch clean.Kind() {
	case '[':
		var before []canon.Value
		for _, item := range original.Items() {
			before = append(before, item)
		}
		for i, item := range clean.Items() {
			if i < len(before) && !bytes.Equal(item, before[i]) {
				item = mend(nil, i, item, before[i])
			}
			parts = append(parts, item)
		}
		return join('[', parts, ']')
	case '{':
		before := membersOf(original.Doc())
		for name, value := range clean.Doc().Members() {
			if was := before[string(name)]; was != nil && !bytes.Equal(value, was) {
				value = mend(name, 0, value, was)
			}
			parts = append(parts, bytes.Join([][]byte{name, value}, []byte(":")))
		}
		return join('{', parts, '}')
	}
	return clean
}

// membersOf indexes an object by its names as JSON spells them, which may need escapes.
func membersOf(doc canon.Doc) map[string]canon.Value {
	members := map[string]canon.Value{}
	for name, value := range doc.Members() {
		members[string(name)] = value
	}
	return members
}

func join(opening byte, parts [][]byte, closing byte) canon.Value {
	return append(append([]byte{opening}, bytes.Join(parts, []byte(","))...), closing)
}
