package bulk

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/split"
)

const (
	// MaxWrapping is how deep inside other JSON an artifact is looked for.
	MaxWrapping = 8
	// maxEmbedded bounds the artifacts in one JSON value, whose results are held together.
	maxEmbedded = 10_000
	// maxName bounds each name in an artifact's place, which every result below it repeats.
	maxName = 120

	codeWrapped = "unsigned_context"
	wrappedHint = "rely only on what the artifact itself says; to have it verified, save it by itself"
)

// An embedded is an artifact, or the entries of a chain, inside JSON that is no artifact.
type embedded struct {
	place string // as a JSON Pointer
	kind  *check.Kind
	text  []byte // the artifact, or an array of a chain's entries
	array bool
}

// findEmbedded yields the artifacts in a JSON text, and in strings in it that hold JSON, as a tool's reply may.
func findEmbedded(kinds []check.Kind, expect string, text []byte) iter.Seq[embedded] {
	return func(yield func(embedded) bool) {
		s := search{Feed: Feed{kinds: kinds}, expect: expect, yield: yield}
		s.inside("", text, 0)
	}
}

type search struct {
	Feed
	expect string
	yield  func(embedded) bool
}

func (s *search) found(e embedded) { s.stopped = s.stopped || !s.yield(e) }

func (s *search) value(place string, text []byte, depth int) {
	if s.stopped || depth > MaxWrapping || len(text) < 2 {
		return
	}
	if text[0] == '"' {
		if text[1] == '{' || text[1] == '[' {
			unquoted, _ := jsontext.AppendUnquote(nil, text) // what does not unquote does not parse either
			s.value(place, unquoted, depth+1)
		}
		return
	}
	if text[0] != '{' && text[0] != '[' {
		return
	}
	doc, err := s.parser.Parse(text)
	if err != nil {
		return
	}
	if kind := recogniseExactly(s.kinds, s.expect, doc); kind != nil {
		s.found(embedded{place: place, kind: kind, text: text})
		return
	}
	s.inside(place, text, depth)
}

func (s *search) inside(place string, text []byte, depth int) {
	d := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	start, err := d.ReadToken()
	var items []split.Item
	var places []string
	for isObject := start.Kind() == '{'; err == nil && d.StackDepth() == 1; {
		if isObject {
			_, _ = d.ReadToken() // the name; at the end, reading the value fails
		}
		var value jsontext.Value
		value, err = d.ReadValue()
		// Only these can hold an artifact, and a long list of anything else takes no memory.
		if err == nil && d.StackDepth() == 1 && len(value) > 64 {
			items = append(items, split.Item{Text: value, Element: len(items) + 1})
			places = append(places, fmt.Sprintf("%.*s", maxName, d.StackPointer()))
		}
	}
	if start.Kind() == '[' && len(items) > 0 {
		if kind := s.chainKind(s.expect, items[:min(len(items), lookAhead)]); kind != nil {
			s.found(embedded{place: place, kind: kind, text: text, array: true})
			return
		}
	}
	for i, item := range items {
		s.value(place+places[i], item.Text, depth+1)
	}
}

// entries yields every element of an array, since a chain may leave none out.
func (e embedded) entries(yield func([]byte) bool) {
	if !e.array {
		yield(e.text)
		return
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(e.text), jsontext.AllowInvalidUTF8(true))
	_, _ = d.ReadToken() // the bracket
	for {
		value, err := d.ReadValue()
		if err != nil || !yield(value) {
			return
		}
	}
}

// recogniseExactly is recognise without its guess that anything is the expected kind.
func recogniseExactly(kinds []check.Kind, expect string, doc canon.Doc) *check.Kind {
	if kind := recognise(kinds, expect, doc); kind != nil && kind.Matches(doc) {
		return kind
	}
	return nil
}

// checkEmbedded gives a result for each artifact inside a JSON text. Nothing signs the rest, so none is verified.
func (w *worker) checkEmbedded(outer *check.Run, text []byte) (results []check.Result) {
	for e := range findEmbedded(w.kinds, outer.Trust.Expect, text) {
		c := &w.innerRun
		c.Entry = check.Entry{}
		c.Trust = outer.Trust
		c.Explain = outer.Explain
		c.Batch = outer.Batch
		c.Tag = outer.Tag
		c.Source, c.Line, c.Element, c.Type = outer.Source, outer.Line, outer.Element, string(e.kind.Type)
		c.Detail("found_at", e.place)
		switch {
		case len(results) == maxEmbedded:
			c.Fail("too_large", "ask for the artifacts as JSON Lines", "more than %d artifacts lie inside one JSON value", maxEmbedded)
		case c.Expected(e.kind.Type):
			w.checkFound(c, e)
			markWrapped(c, fmt.Sprintf("JSON, at %.120s", e.place))
		}
		c.Conclude()
		results = append(results, c.Result)
		if len(results) > maxEmbedded {
			break
		}
	}
	return results
}

func (w *worker) checkFound(c *check.Run, e embedded) {
	if e.kind.Chain == nil {
		doc, _ := w.parser.Parse(e.text) // it was parsed to be recognised
		c.Raw = e.text
		w.checkAlone(c, e.kind, doc)
		return
	}
	s := newSeries(c, e.kind.Chain)
	for text := range e.entries {
		doc, _ := w.parser.Parse(text) // as was the array that it is in
		s.add(w.checkEntry(c, e.kind, doc, text))
	}
	s.finish(nil)
}

func markWrapped(c *check.Run, around string) {
	c.NotProved(codeWrapped, wrappedHint, "nothing signs what lies around it: it is inside other %s", around)
}
