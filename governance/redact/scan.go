package redact

import (
	"cmp"
	"slices"
)

// window is how much of a candidate is read before judging it. Only a secret is
// read further, and the scan resumes after it, which keeps the scan linear.
const window = 256

// A scanner passes once over a text, stopping at each word, at the few marks
// that can introduce a secret, and at the end of each line.
type scanner struct {
	text []byte // the view of what is scanned
	mode Mode
	layout
	line        int // where the current line starts
	spans       []span
	known       *hintIndex
	phrase      phrase
	jwtFrom     int  // no JWT starts before this
	handleEnd   int  // before this lies a cursor or a handle, which only an issuer's prefix makes a secret
	keyFrom     int  // where the private key starts that the next line could continue, or -1
	unsettled   int  // where the text starts whose secrets depend on what follows it
	hintEnd     int  // no hint holds from here on
	argumentEnd int  // before this, hints have been tried
	nextBelow   role // what this line says of the next
	keyOpened   bool // this line opens a private key
	header      bool // this line has a telling name where a table's heading could be

	decoded, view []byte
}

// scan gives the secrets in order and without overlap. The next scan reuses the slice.
func (s *scanner) scan(text []byte, mode Mode) []span { return s.resume(text, mode, layout{}) }

// resume is scan for a text that follows other lines.
func (s *scanner) resume(text []byte, mode Mode, before layout) []span {
	view := appendView(s.view[:0], text)
	*s = scanner{text: view, mode: mode, layout: before, spans: s.spans[:0], decoded: s.decoded, view: view}
	s.keyFrom, s.unsettled = -1, len(view)
	s.known = knownHints()
	s.reachFrom(0)
	s.pass()
	s.merge()
	c := cursor{text: text}
	for i, found := range s.spans {
		s.spans[i].start = c.start(found.start)
		s.spans[i].end = c.end(found.end)
	}
	return s.spans
}

func (s *scanner) pass() {
	text := s.text
	for i := 0; i < len(text); {
		c, next := text[i], i+1
		var found span
		switch {
		case c == ' ':
		case is(c, alnum):
			next = skip(text, i, alnum)
			found = s.word(i, next)
			if found.label == "" {
				s.phraseWord(i, next)
			}
		case c == '\n' || c == softBreak:
			s.endLine(i)
		case c == '%' && among(at(text, next), "23") && is(at(text, i+2), hex): // its last digit begins no word
			next = i + 3
		default:
			found = s.sign(i)
		}
		if found.label != "" {
			s.endPhrase()
			s.add(found)
			next = max(next, found.end)
		}
		i = next
	}
	if s.line < len(text) {
		s.endLine(len(text))
	}
	s.finishPhrase()
	if s.keyFrom >= 0 {
		s.unsettled = min(s.unsettled, s.keyFrom)
	}
}

func (s *scanner) add(found span) {
	s.spans = append(s.spans, found)
	s.hints.spent = s.hints.spent || found.start >= s.line
}

// merge puts the secrets in order, and joins those that overlap under the label of the wider.
func (s *scanner) merge() {
	if len(s.spans) < 2 {
		return
	}
	slices.SortStableFunc(s.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := s.spans[:1]
	for _, next := range s.spans[1:] {
		last := &merged[len(merged)-1]
		if next.start >= last.end {
			merged = append(merged, next)
			continue
		}
		if next.end-next.start > last.end-last.start {
			last.label = next.label
		}
		last.end = max(last.end, next.end)
	}
	s.spans = merged
}

func (s *scanner) inHandle(i int) bool { return s.handle || i < s.handleEnd }

// sign looks for a secret around the punctuation at i.
func (s *scanner) sign(i int) span {
	switch s.text[i] {
	case ':':
		if inMark(s.text, i+1) {
			s.hints.spent = true
		}
		if hasPrefix(s.text[i:], "://") {
			return s.url(i)
		}
		if found := s.pgpass(i); found.label != "" {
			return found
		}
		return s.assignment(i)
	case '=':
		return s.assignment(i)
	case '>':
		return s.element(i)
	case '}':
		if at(s.text, i-1) != '+' { // git's mark for added words
			s.pair = role{}
		}
	case ',':
		if s.program == signIn {
			return s.quotedValue(role{password, typed}, i+1)
		}
	case ')':
		if s.program == signIn {
			s.program = noProgram
		}
	case '@':
		return s.dsn(i)
	case '~':
		return s.azureSecret(i)
	case '-':
		if hasPrefix(s.text[i:], "----") {
			return s.pem(i)
		}
		return s.flag(i)
	}
	return span{}
}

// word looks for a secret that starts with the letters and digits at text[i:end], or that they name.
func (s *scanner) word(i, end int) span {
	var found span
	word := s.text[i:end]
	switch {
	case is(word[0], digit):
		if s.mode == All {
			found = s.number(i)
		}
	case hasPrefix(word, "eyJ") && !s.inHandle(i):
		found = s.jwt(i)
	case equalFold(word, "bearer"):
		return s.bearer(i, end)
	}
	if found.label == "" {
		found = s.key(i, end)
	}
	if found.label == "" && len(word) >= 8 {
		found = s.encodedKey(i)
	}
	if found.label == "" {
		s.cue(word, end)
		found = s.afterName(word, end)
	}
	if found.label == "" {
		found = s.hinted(i)
	}
	if found.label == "" && len(word) >= shortestHex {
		found = s.calledSecret(i, end)
	}
	if found.label == "" || found.start >= end {
		s.noteHint(i, end)
	}
	return found
}
