package redact

import (
	"bytes"
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed bip39-english.txt
var wordList string

var seedWords = sync.OnceValue(func() map[uint64]struct{} {
	words := make(map[uint64]struct{}, 2048)
	for word := range strings.FieldsSeq(wordList) {
		words[pack([]byte(word))] = struct{}{}
	}
	return words
})

// pack holds a word of up to eight letters, in either case, in a number.
func pack(word []byte) (packed uint64) {
	for _, c := range word {
		packed = packed<<8 | uint64(c|0x20)
	}
	return packed
}

const shortestPhrase = 12

// A phrase is a run of words from the BIP 39 list.
type phrase struct {
	start, end int
	count      int
	listed     bool // something other than one space separates two words
	first      [2 * shortestPhrase]uint64
	quoted     bool // a quote lies between two words, as in a list of names
	open       bool // the text ended where the run could have gone on
}

// phraseWord extends the current run with text[i:end], or ends it.
func (s *scanner) phraseWord(i, end int) {
	p, word := &s.phrase, s.text[i:end]
	if len(word) <= 2 && only(word, digit) { // the words may be numbered
		return
	}
	known := false
	opensName := at(s.text, end) == '_' && is(at(s.text, end+1), alnum)
	if 3 <= len(word) && len(word) <= 8 && !opensName {
		_, known = seedWords()[pack(word)]
	}
	if p.count > 0 && (!known || !s.continues(i)) {
		s.endPhrase()
	}
	if !known {
		return
	}
	if p.count == 0 {
		p.start, p.listed, p.quoted = i, false, false
	} else if i != p.end+1 || s.text[p.end] != ' ' {
		p.listed, p.quoted = true, p.quoted || has(s.text[p.end:i], quote)
	}
	if p.count < len(p.first) {
		p.first[p.count] = pack(word)
	}
	p.count, p.end = p.count+1, end
}

// continues reports whether a word at i would belong to the current run.
func (s *scanner) continues(i int) bool {
	p := &s.phrase
	gap := s.text[p.end:i]
	selector := at(gap, len(gap)-1) == '.' && !is(at(gap, len(gap)-2), digit) // a class in CSS
	if len(gap) > 24 || !separates(gap) || selector || string(gap) == "-" && p.quoted {
		return false
	}
	if p.count >= 3 || !has(gap, newline) {
		return true
	}
	// A line that merely ends in such a word starts no phrase, or a stream would hold back most lines.
	before := s.text[max(0, p.start-24):p.start]
	return separates(before[bytes.LastIndexByte(before, '\n')+1:])
}

func separates(gap []byte) bool {
	for _, c := range gap {
		if !is(c, space|quote|digit) && !among(c, `,.)-+|\`) {
			return false
		}
	}
	return true
}

func (s *scanner) endPhrase() {
	p := &s.phrase
	if p.count >= shortestPhrase {
		words := p.first[:min(p.count, len(p.first))]
		slices.Sort(words)
		words = slices.Compact(words)
		// A table's column, or a list of booleans, repeats a few words that happen to be on the list.
		booleans := slices.Contains(words, pack([]byte("true"))) || slices.Contains(words, pack([]byte("false")))
		if len(words) >= 8 || len(words) > 1 && !p.listed && !booleans {
			s.add(span{p.start, p.end, seedPhrase})
		}
	}
	p.count = 0
}

func (s *scanner) finishPhrase() {
	s.phrase.open = s.phrase.count > 0 && s.continues(len(s.text))
	s.endPhrase()
}
