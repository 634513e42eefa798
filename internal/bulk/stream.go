package bulk

import (
	"bytes"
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
	head, err := io.ReadAll(io.LimitReader(r, headSize))
	if err == nil && len(head) > 0 && head[0] >= utf8.RuneSelf {
		// It may have a byte-order mark. Other text is spared the decoder's copying.
		r = split.Text(io.MultiReader(bytes.NewReader(head), r))
		head, err = io.ReadAll(io.LimitReader(r, headSize))
	}
	if err != nil {
		f.Refuse(source, check.CodeUnreadable, "", err.Error())
		return true
	}
	if len(head) < headSize {
		r = nil
	}
	before := f.count
	start := bytes.TrimLeft(head, " \t\r\n")
	isJSON := len(start) == 0 || start[0] == '{' || start[0] == '['
	text := slices.IndexFunc(f.kinds, func(k check.Kind) bool { return !isJSON && k.Text != nil && k.Text(head) })
	switch {
	case text >= 0:
		f.text(source, &f.kinds[text], head, r)
	case claim != nil && !claim(start):
		return false
	case isJSON:
		f.json(source, split.New(head, r))
	case isPacked(head):
		f.Refuse(source, check.CodeUnrecognised, "unpack it and check what it holds", "it is compressed, or an archive")
	case bytes.Contains(head, []byte("\n{\"")):
		f.json(source, split.Lines(head, r))
	default:
		f.Refuse(source, check.CodeUnrecognised, "remove any comment or code fence around JSON; "+kindsHint,
			"it does not start as JSON does, and is no other artifact that chit knows")
	}
	if f.count == before {
		f.Empty(source)
	}
	return true
}

// isPacked recognises gzip, zstd, xz and tar. Lines of JSON can show through any of them.
func isPacked(head []byte) bool {
	at := func(offset int, magic string) bool {
		return bytes.HasPrefix(head[min(offset, len(head)):], []byte(magic))
	}
	return at(0, "\x1f\x8b") || at(0, "\x28\xb5\x2f\xfd") || at(0, "\xfd7zXZ\x00") || at(257, "ustar\x00") || at(257, "ustar  \x00")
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
		item := split.Item{Text: head}
		if r != nil {
			item.Text, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(head), r), canon.MaxSize+1))
		}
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
		more := true
		for size := 0; more && len(first) < lookAhead && size < 1<<20; more = advance() {
			size += len(item.Text)
			item.Text = bytes.Clone(item.Text)
			first = append(first, item)
		}
		var s *series
		kind := f.chainKind(source.Trust.Expect, first)
		if kind != nil {
			c := &check.Run{Trust: source.Trust, Explain: f.count == 0}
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
			f.add(task{series: s, last: true, err: items.Err()}, nil)
			if items.Err() != nil {
				return
			}
		}
	}
	if err := items.Err(); err != nil {
		f.Refuse(source, check.CodeUnreadable, "", err.Error())
	}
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
