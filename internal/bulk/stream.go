package bulk

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/split"
)

const (
	headSize = 16 << 10
	// lookAhead is how many values decide whether a series is a chain.
	lookAhead = 64
)

// Stream adds every artifact in a text. If claim is not nil and returns false
// for the start of a text that no kind recognises, the text is left out.
func (f *Feed) Stream(source *Source, r io.Reader, claim func(head []byte) bool) (taken bool) {
	head, r, err := readHead(r)
	if err == nil && len(head) > 0 && head[0] >= utf8.RuneSelf {
		// It may have a byte-order mark. Other text is spared the decoder's copying.
		head, r, err = readHead(split.Text(join(head, r)))
	}
	isJSON, kind := StartsAsJSON(head), f.textKind(head)
	var whole []byte
	// An identity file starts so, and its notes may have fences of their own.
	hasFrontMatter := kind != nil && bytes.HasPrefix(bytes.TrimSpace(head), []byte("---"))
	if err == nil && !hasFrontMatter && !source.fenced && MayBeMarkdown(source.Name, head) {
		whole, err = readRest(head, r)
		head = whole
	}
	if err != nil {
		f.Refuse(source, check.CodeUnreadable, "", err.Error())
		return true
	}
	before, start := f.count, bytes.TrimLeft(head, " \t\r\n")
	switch {
	case whole != nil && len(whole) <= canon.MaxSize && f.markdown(source, whole):
	case kind != nil:
		f.text(source, kind, head, r)
	case claim != nil && !claim(start):
		return false
	case isJSON:
		f.json(source, split.New(head, r))
	case isPacked(head):
		f.Refuse(source, check.CodeUnrecognised, "unpack it and check what it holds", "it is compressed, but not just once with gzip or zip")
	case bytes.Contains(head, []byte("\n{\"")):
		f.json(source, split.Lines(head, r))
	default:
		f.Refuse(source, check.CodeUnrecognised, "remove any comment around JSON; "+kindsHint,
			"it does not start as JSON does, and is no other artifact that chit knows")
	}
	if f.count == before {
		f.Empty(source)
	}
	return true
}

// readHead reads enough of a text to recognise it: for JSON Lines, one line. The rest is nil if there is none.
func readHead(r io.Reader) (head []byte, rest io.Reader, err error) {
	for len(head) < headSize && (!bytes.HasPrefix(head, []byte("{")) || !bytes.HasSuffix(head, []byte("}\n"))) {
		head = slices.Grow(head, max(1024, len(head)))
		n, err := r.Read(head[len(head):min(cap(head), headSize)])
		head = head[:len(head)+n]
		if errors.Is(err, io.EOF) {
			return head, nil, nil
		} else if err != nil {
			return nil, nil, err
		}
	}
	return head, r, nil
}

func join(head []byte, rest io.Reader) io.Reader {
	if rest == nil {
		return bytes.NewReader(head)
	}
	return io.MultiReader(bytes.NewReader(head), rest)
}

// StartsAsJSON reports whether a text is read as JSON values, unless it has artifacts in code fences.
func StartsAsJSON(text []byte) bool {
	start := bytes.TrimLeft(text, " \t\r\n")
	return len(start) == 0 || start[0] == '{' || start[0] == '['
}

// textKind recognises a format that is not JSON.
func (f *Feed) textKind(head []byte) *check.Kind {
	if StartsAsJSON(head) {
		return nil
	}
	for i := range f.kinds {
		if k := &f.kinds[i]; k.Text != nil && k.Text(head) {
			return k
		}
	}
	return nil
}

// isPacked recognises gzip, zstd and xz. Lines of JSON can show through any of them.
func isPacked(head []byte) bool {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	return starts("\x1f\x8b") || starts("\x28\xb5\x2f\xfd") || starts("\xfd7zXZ\x00")
}

// Empty adds the failure of an input that holds no artifact.
func (f *Feed) Empty(source *Source) {
	f.Job(source, Find(f.kinds, source.Trust.Expect), func(c *check.Run) {
		c.Fail(CodeEmpty, emptyHint, "there is nothing in it to verify")
	})
}

func (f *Feed) text(source *Source, kind *check.Kind, head []byte, r io.Reader) {
	var err error
	if kind.PerLine {
		lines := split.Lines(head, r)
		for item, ok := lines.Next(); ok && !f.stopped; item, ok = lines.Next() {
			f.addItem(source, kind, nil, item)
		}
		err = lines.Err()
	} else {
		var item split.Item
		item.Text, err = readRest(head, r)
		if len(item.Text) > canon.MaxSize {
			item = split.Item{Err: canon.ErrTooLarge}
		}
		if err == nil {
			f.addItem(source, kind, nil, item)
		}
	}
	if err != nil {
		f.Refuse(source, check.CodeUnreadable, "", err.Error())
	}
}

// json feeds each series of a stream: one array, or the values between arrays.
func (f *Feed) json(source *Source, items *split.Reader) {
	item, ok := items.Next()
	for ok && !f.stopped {
		inArray := item.Element > 0
		advance := func() (sameSeries bool) {
			item, ok = items.Next()
			return ok && !f.stopped && item.Element != 1 && inArray == (item.Element > 0)
		}
		var first []split.Item
		// A slow stream of lone artifacts is not kept waiting for more.
		more, looking := true, !source.Slow || inArray || !f.standsAlone(source.Trust.Expect, item.Text)
		for size := 0; looking && more && len(first) < lookAhead && size < 1<<20; more = advance() {
			size += len(item.Text)
			item.Text = bytes.Clone(item.Text)
			first = append(first, item)
		}
		var s *series
		kind := f.chainKind(source.Trust.Expect, first)
		if kind != nil {
			c := &check.Run{Trust: source.Trust, Explain: f.count == 0 || source.Trust.Explain}
			c.Source, c.Type = source.Name, string(kind.Type)
			c.Expected(kind.Type)
			s = newSeries(c, kind.Chain)
			f.count++
		}
		for _, early := range first {
			f.addItem(source, kind, s, early)
		}
		for ; more; more = advance() {
			f.addItem(source, kind, s, item)
		}
		if s != nil {
			f.add(task{source: source, series: s, last: true, err: items.Err()}, nil)
			if items.Err() != nil {
				return
			}
		}
	}
	if err := items.Err(); err != nil {
		f.Refuse(source, check.CodeUnreadable, "", err.Error())
	}
}

// standsAlone reports whether a line is an artifact that can start no chain.
func (f *Feed) standsAlone(expect string, line []byte) bool {
	if len(line) > headSize {
		return false // not worth parsing twice
	}
	doc, err := f.parser.Parse(line)
	if err != nil {
		return false
	}
	kind := recognise(f.kinds, expect, doc)
	return kind != nil && kind.Chain == nil && !slices.ContainsFunc(f.kinds, func(k check.Kind) bool { return k.LinesToo && k.Matches(doc) })
}

// chainKind gives the kind of chain that a series starts, or nil if its values stand alone.
func (f *Feed) chainKind(expect string, first []split.Item) *check.Kind {
	if len(first) == 1 && first[0].Element == 0 {
		return nil
	}
	var parser canon.Parser
	// The chain may be damaged from its first line, so look for one that can be read.
	for _, item := range first {
		doc, err := parser.Parse(item.Text)
		if err != nil {
			continue
		}
		kind := recognise(f.kinds, expect, doc)
		switch {
		case kind == nil:
			continue
		case kind.Chain != nil:
			return kind
		case string(kind.Type) == expect:
			return nil
		}
		for i := range f.kinds {
			k := &f.kinds[i]
			isSeries := k.LinesToo || item.Element > 0 && expect != string(check.TypeSignedDocument)
			if k.ArrayOnly && isSeries && k.Matches(doc) && !f.holdsOthers(first, kind) {
				return k
			}
		}
		return nil
	}
	return nil
}

func (f *Feed) holdsOthers(items []split.Item, kind *check.Kind) bool {
	var parser canon.Parser
	return slices.ContainsFunc(items, func(item split.Item) bool {
		doc, err := parser.Parse(item.Text)
		if err != nil {
			return false
		}
		other := recognise(f.kinds, "", doc)
		return other != nil && other != kind
	})
}
