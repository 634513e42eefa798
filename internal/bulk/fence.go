package bulk

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/split"
)

// MayBeMarkdown reports whether to look for artifacts in a text's code fences. A note may start with a bracket, as a link does.
func MayBeMarkdown(name string, head []byte) bool {
	if !split.MayHaveFences(name, head) {
		return false
	}
	if !StartsAsJSON(head) {
		return true
	}
	d := jsontext.NewDecoder(bytes.NewReader(head), jsontext.AllowInvalidUTF8(true))
	_, _ = d.ReadToken() // the bracket
	_, err := d.ReadToken()
	return err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF)
}

// markdown adds the artifacts in a text's code fences, and reports whether there were any.
func (f *Feed) markdown(source *Source, text []byte) bool {
	fences, alone := split.Fences(text)
	fences = slices.DeleteFunc(fences, func(fence split.Fence) bool {
		holds := f.holdsArtifact(source.Trust.Expect, fence.Text)
		alone = alone && holds
		return !holds
	})
	for _, fence := range fences {
		inner := *source
		inner.fenced, inner.firstLine, inner.wrapped, inner.Slow = true, fence.Line-1, !alone, false
		f.Stream(&inner, bytes.NewReader(fence.Text), nil)
	}
	return len(fences) > 0
}

// holdsArtifact tells evidence from the other code that a note may quote.
func (f *Feed) holdsArtifact(expect string, text []byte) bool {
	if !StartsAsJSON(text) {
		return f.textKind(text) != nil
	}
	items := split.New(bytes.Clone(text), nil)
	for item, ok := items.Next(); ok; item, ok = items.Next() {
		doc, err := f.parser.Parse(item.Text)
		if err != nil && guess(f.kinds, item.Text) != nil || err == nil && recogniseExactly(f.kinds, expect, doc) != nil {
			return true
		}
		for range findEmbedded(f.kinds, expect, item.Text) {
			return true
		}
	}
	return false
}

// readRest gives a whole text, or one byte more than an artifact may have.
func readRest(head []byte, r io.Reader) ([]byte, error) {
	if r == nil {
		return head, nil
	}
	return io.ReadAll(io.LimitReader(join(head, r), canon.MaxSize+1))
}

// conclude settles a result, which is at best unproven if it was quoted in other text.
func (s *Source) conclude(c *check.Run) {
	if s.wrapped {
		markWrapped(c, "text")
	}
	c.Conclude()
}
