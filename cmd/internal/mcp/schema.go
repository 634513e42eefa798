package mcp

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chit/chit/internal/canon"
)

// maxSchemas bounds how many parts of a schema are taken to apply to one value, since references may loop.
const maxSchemas = 64

// A fitter gives the redacted parts of a structured result the type and form that the tool's
// output schema asks for. Clients check it, and would throw after the tool had run.
type fitter struct{ root canon.Doc }

// outputSchema gives the schema of the tool whose result answers req, if the client has listed it.
func (r *relay) outputSchema(req *request) canon.Doc {
	params := req.Get("params").Doc()
	r.mu.Lock()
	defer r.mu.Unlock()
	if req.method == methodCall {
		return r.tools[params.Text("name")].output
	}
	return r.tools[r.tasks[params.Text("taskId")]].output
}

// fit reports false if no stand-in that it knows would do.
func (f fitter) fit(clean, original canon.Value, schemas []canon.Doc) (fitted canon.Value, ok bool) {
	if bytes.Equal(clean, original) {
		return clean, true
	}
	schemas = f.expand(schemas)
	if kind := clean.Kind(); kind != '{' && kind != '[' {
		return standIn(clean, original, schemas)
	}
	ok = true
	fitted = pairwise(clean, original, func(name canon.Value, index int, clean, original canon.Value) canon.Value {
		part, fits := f.fit(clean, original, below(schemas, name, index))
		ok = ok && fits
		return part
	})
	return fitted, ok
}

// expand adds the schemas that these refer to or combine.
func (f fitter) expand(schemas []canon.Doc) []canon.Doc {
	for i := 0; i < len(schemas) && len(schemas) < maxSchemas; i++ {
		if pointer, local := strings.CutPrefix(schemas[i].Text("$ref"), "#"); local {
			target := f.root
			for _, name := range strings.Split(pointer, "/")[1:] {
				target = membersOf(target)[string(canon.String(name))].Doc()
			}
			schemas = append(schemas, target)
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			for _, item := range schemas[i].Get(keyword).Items() {
				schemas = append(schemas, item.Doc())
			}
		}
	}
	return schemas
}

// below gives the schemas of a member or, without a name, of an item.
func below(schemas []canon.Doc, name canon.Value, index int) (parts []canon.Doc) {
	for _, schema := range schemas {
		part, listed := schema.Get("additionalProperties"), membersOf(schema.Get("properties").Doc())[string(name)]
		if name == nil {
			part = schema.Get("items")
			for _, tuple := range []canon.Value{part, schema.Get("prefixItems")} {
				for i, item := range tuple.Items() {
					if i == index {
						listed = item
					}
				}
			}
		}
		if listed != nil {
			part = listed
		}
		if part.Kind() == '{' {
			parts = append(parts, part.Doc())
		}
	}
	return parts
}

// standIn gives what to put for a scalar that held a secret.
func standIn(clean, original canon.Value, schemas []canon.Doc) (canon.Value, bool) {
	for _, schema := range schemas { // the schema shows these values to anyone
		public := bytes.Equal(schema.Get("const"), original)
		for _, item := range schema.Get("enum").Items() {
			public = public || bytes.Equal(item, original)
		}
		if public {
			return original, true
		}
	}
	if original.Kind() != '"' {
		return numberFor(schemas), true
	}
	candidates := []string{
		clean.Text(), "redacted:secret", "https://redacted.invalid/", "redacted@redacted.invalid", "00000000-0000-4000-8000-000000000000",
		masked(original.Text(), 0), masked(original.Text(), prefixSize(original.Text(), schemas)),
	}
	for _, text := range candidates {
		// Only a schema that the original met can be the one that applies, of several alternatives.
		broken := func(schema canon.Doc) bool {
			return !admits(schema, text) && admits(schema, original.Text()) || !hasFormat(schema, text)
		}
		if !slices.ContainsFunc(schemas, broken) {
			return canon.String(text), true
		}
	}
	return clean, false
}

func numberFor(schemas []canon.Doc) canon.Value {
	for _, schema := range schemas {
		if schema.Get("minimum").Kind() == '0' {
			return schema.Get("minimum")
		}
		if schema.Has("exclusiveMinimum") {
			return canon.Value("1")
		}
	}
	return canon.Value("0")
}

// masked keeps only the length and punctuation of a text, after its first bytes.
func masked(text string, kept int) string {
	return text[:kept] + strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return '0'
		}
		return r
	}, text[kept:])
}

// prefixSize is how much of a text's start a pattern spells out.
func prefixSize(text string, schemas []canon.Doc) int {
	for _, schema := range schemas {
		if pattern, err := regexp.Compile(strings.TrimPrefix(schema.Text("pattern"), "^")); err == nil {
			if prefix, _ := pattern.LiteralPrefix(); prefix != "" && strings.HasPrefix(text, prefix) {
				return len(prefix)
			}
		}
	}
	return 0
}

func admits(schema canon.Doc, text string) bool {
	size := int64(utf8.RuneCountInString(text))
	if size < schema.Int("minLength") || schema.Has("maxLength") && size > schema.Int("maxLength") {
		return false
	}
	matches, err := regexp.MatchString(schema.Text("pattern"), text)
	return matches || err != nil
}

func hasFormat(schema canon.Doc, text string) bool {
	switch schema.Text("format") {
	case "uri", "iri", "uri-reference", "iri-reference":
		return text == "redacted:secret" || strings.Contains(text, "://") && !strings.Contains(text, "[")
	case "url":
		return strings.Contains(text, "://") && !strings.Contains(text, "[")
	case "email", "idn-email":
		return strings.Contains(text, "@") && !strings.Contains(text, "[")
	case "uuid":
		return len(text) == 36 && strings.Count(text, "-") == 4
	}
	return true
}
