package bulk

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// Codes for input that is not a whole JSON value.
const (
	CodeEmpty     = "empty"
	CodeTruncated = "truncated"
)

const (
	emptyHint     = "check that this is the file you meant, and that it was copied whole"
	asWrittenHint = "ask the sender for the file as it was first written"
	kindsHint     = "`chit verify --kinds` lists what chit can check"
	// maxBatch bounds the signatures held for one equation; one artifact can hold many.
	maxBatch = 4096
)

type worker struct {
	kinds  []check.Kind
	parser canon.Parser
	batch  sig.Batch
	// Each Run keeps its memory from one use to the next: for a task, for an artifact inside that, and for an entry of either.
	run, innerRun, entryRun check.Run
}

func (w *worker) check(c *chunk) {
	if cap(c.entries) < len(c.tasks) {
		c.entries = make([]check.Entry, len(c.tasks))
	}
	c.entries, c.embedded = c.entries[:len(c.tasks)], nil
	for i := range c.tasks {
		// A small lone artifact gains nothing from a batch, and a job must run only once.
		batch := &w.batch
		if len(c.tasks) == 1 && len(c.data) < headSize || c.tasks[i].job != nil {
			batch = nil
		}
		w.one(c, i, batch)
		if w.batch.Len() >= maxBatch || i == len(c.tasks)-1 {
			for _, suspect := range w.batch.Suspects() {
				w.one(c, suspect, nil)
			}
		}
	}
}

func (w *worker) one(ch *chunk, i int, batch *sig.Batch) {
	t, c := &ch.tasks[i], &w.run
	if t.last {
		return
	}
	c.Entry = check.Entry{Result: check.Result{Source: t.source.Name, Line: t.line, Element: t.element, Type: "unknown"}}
	c.Trust = t.source.Trust
	c.Explain = t.explain
	c.Path = ""
	c.Batch = batch
	c.Tag = i
	if t.kind != nil {
		c.Type = string(t.kind.Type)
	}
	switch text := ch.data[t.start:t.end]; {
	case t.job != nil:
		if t.kind == nil || c.Expected(t.kind.Type) {
			t.job(c)
		}
	case t.err != nil:
		refuseJSON(c, t, nil, t.err)
	case t.kind != nil && t.series == nil:
		if c.Expected(t.kind.Type) {
			t.kind.CheckText(c, text)
		}
	default:
		if inside := w.json(c, t, text); inside != nil {
			if ch.embedded == nil {
				ch.embedded = map[int][]check.Result{}
			}
			ch.embedded[i] = inside
		}
	}
	if t.series == nil {
		t.source.conclude(c)
	}
	ch.entries[i] = c.Entry
}

// json checks one JSON text. If it is no artifact but holds some, it gives their results, which stand for its own.
func (w *worker) json(c *check.Run, t *task, text []byte) (inside []check.Result) {
	doc, err := w.parser.Parse(text)
	if err != nil {
		// A refused text can still say what it was meant to be.
		if kind := guess(w.kinds, text); kind != nil && t.series == nil {
			c.Type = string(kind.Type)
		}
		refuseJSON(c, t, text, err)
		return nil
	}
	c.Raw = text
	if t.series != nil {
		t.kind.Check(c, doc)
		if t.kind.LinesToo { // its entries are artifacts, and prove no more together than alone
			w.noteRounding(c)
		}
		return nil
	}
	kind := recognise(w.kinds, c.Trust.Expect, doc)
	if kind == nil || c.Trust.Expect != "" && !kind.Matches(doc) {
		inside = w.checkEmbedded(c, text)
	}
	switch {
	case inside != nil:
	case kind == nil:
		c.Fail(check.CodeUnrecognised, kindsHint, "it is JSON, but not an artifact that chit knows")
	default:
		c.Type = string(kind.Type)
		if c.Expected(kind.Type) {
			w.checkAlone(c, kind, doc)
		}
	}
	return inside
}

// checkAlone checks the value that was parsed last, whose text is c.Raw.
func (w *worker) checkAlone(c *check.Run, kind *check.Kind, doc canon.Doc) {
	if kind.Chain != nil {
		s := newSeries(c, kind.Chain)
		s.add(w.checkEntry(c, kind, doc, c.Raw))
		s.finish(nil)
		return
	}
	kind.Check(c, doc)
	w.noteRounding(c)
}

// noteRounding applies to the value that was parsed last.
func (w *worker) noteRounding(c *check.Run) {
	if w.parser.Rounded != nil && !c.Failed() {
		c.NotProved("number_rounded", "ask the signer to write it as a string",
			"the last digits of %.40s could have been changed, since only its rounded value is covered", w.parser.Rounded)
	}
}

// checkEntry checks an entry of a chain that lies within one task. The result is good until the next call.
func (w *worker) checkEntry(chain *check.Run, kind *check.Kind, doc canon.Doc, text []byte) *check.Entry {
	c := &w.entryRun
	c.Entry = check.Entry{}
	c.Trust = chain.Trust
	c.Raw = text
	c.Batch = chain.Batch
	c.Tag = chain.Tag
	kind.Check(c, doc)
	return &c.Entry
}

// recognise picks the kind for a value that stands alone. The expected kind
// is preferred, and also takes what nothing else claims, to say what is lacking.
func recognise(kinds []check.Kind, expect string, doc canon.Doc) *check.Kind {
	expected := Find(kinds, expect)
	// A kind's own rules say more than its signature alone, so any row of the table beats that one.
	lastResort := expect == string(check.TypeSignedDocument)
	if expected != nil && !lastResort && expected.Matches(doc) {
		return expected
	}
	for i := range kinds {
		if k := &kinds[i]; !k.OnRequest && !k.ArrayOnly && k.Matches(doc) {
			return k
		}
	}
	for i := 0; lastResort && i < len(kinds); i++ {
		if k := &kinds[i]; k != expected && !k.ArrayOnly && k.Matches(doc) {
			return k
		}
	}
	if expected != nil && expected.Check != nil {
		return expected
	}
	return nil
}

// guess names the kind of a text that does not parse, by the outermost names that can be read.
func guess(kinds []check.Kind, text []byte) *check.Kind {
	names := map[string]bool{}
	head := bytes.NewBuffer(text[:min(len(text), 64<<10)])
	d := jsontext.NewDecoder(head, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for token, err := d.ReadToken(); err == nil && d.StackDepth() > 0; token, err = d.ReadToken() {
		if kind, n := d.StackIndex(1); d.StackDepth() == 1 && kind == '{' && n%2 == 1 {
			names[token.String()] = true
		}
	}
	for i := range kinds {
		k := &kinds[i]
		if !k.OnRequest && !k.ArrayOnly && k.Match == nil && len(k.Members) > 0 &&
			!slices.ContainsFunc(k.Members, func(name string) bool { return !names[name] }) {
			return k
		}
	}
	return nil
}

// Find looks a kind up by its type.
func Find(kinds []check.Kind, name string) *check.Kind {
	for i := 0; name != "" && i < len(kinds); i++ {
		if string(kinds[i].Type) == name {
			return &kinds[i]
		}
	}
	return nil
}

func refuseJSON(c *check.Run, t *task, text []byte, err error) {
	c.NoteZeros(text)
	line := t.line
	if syntax, ok := errors.AsType[*canon.SyntaxError](err); ok {
		line, err = line+bytes.Count(text[:syntax.Offset], []byte("\n")), syntax.Err
	}
	switch {
	case errors.Is(err, canon.ErrTruncated):
		c.Fail(CodeTruncated, emptyHint, "its JSON is cut short at line %d", line)
	case errors.Is(err, canon.ErrRepeated):
		c.Fail("repeated_member", check.TamperedHint, "%v, so two readers could see different values", err)
	case errors.Is(err, canon.ErrTooLarge), errors.Is(err, canon.ErrTooDeep):
		c.Fail("too_large", "one artifact or line may be 16 MiB and 128 deep", "it is %v", err)
	case line == 0: // a row of a database
		c.Fail("malformed_json", asWrittenHint, "%v", err)
	default:
		c.Fail("malformed_json", asWrittenHint, "it is not JSON: %v at line %d", err, line)
	}
}
