package redact

import (
	"bytes"
	"slices"
	"strings"
)

// Marks lists the redaction marks in a text, each after the last word before it on
// its line, as in "password [REDACTED:PASSWORD]". That tells one mark from another
// however the text around them is spaced or quoted.
func Marks(text string) []string {
	var marks []string
	for {
		before, after, found := strings.Cut(text, marker)
		if !found {
			return marks
		}
		text = after
		name, _, closed := strings.Cut(after[:min(len(after), 24)], "]")
		if !closed || name == "" || !only([]byte(name), upper|joiner) {
			continue
		}
		line := []byte(before[max(0, len(before)-longestName):])
		end := len(line)
		for end > 0 && !is(line[end-1], alnum|newline) {
			end--
		}
		word := line[skipBack(line, end, urlSafe, longestName):end]
		marks = append(marks, string(word)+" "+marker+name+"]")
	}
}

// inMark reports whether the colon before i is a mark's own.
func inMark(text []byte, i int) bool { return bytes.HasSuffix(text[:i], []byte(marker)) }

// Overwrites reports whether to replace the stored text with the written one would
// put a redaction mark where a secret is. A text that only mentions marks, or whose
// secrets are all kept, can be replaced with anything.
func (m Mode) Overwrites(stored, written string) bool {
	marks := Marks(written)
	if len(marks) == 0 {
		return false
	}
	s := scanners.Get().(*scanner)
	defer s.release()
	secrets := s.scan([]byte(stored), m)
	// To look for each of very many would take quadratic time.
	const most = 1000
	lost := func(found span) bool { return !strings.Contains(written, stored[found.start:found.end]) }
	if len(secrets) <= most && !slices.ContainsFunc(secrets, lost) {
		return false
	}
	mentioned := map[string]int{}
	for _, mark := range Marks(stored) {
		mentioned[mark]++
	}
	for _, mark := range marks {
		mentioned[mark]--
		if mentioned[mark] < 0 {
			return true
		}
	}
	return false
}
