package redact

const (
	// hintReach is how many bytes a hint holds for: after its word, and at the start of each later line.
	hintReach = 200
	// hintLines is how many later lines it holds for.
	hintLines = 3
	// longestLine is where a line is taken for minified code or data, whose words say nothing of their neighbours.
	longestLine = 1000
)

// hints are those that hold at a place.
type hints struct {
	here, above hint // of this line, and of earlier ones
	last        hint // of the last line that held text
	heading     bool // that line ends as a heading does, in a colon or a bracket
	life        int  // lines until those above lapse
	spent       bool // this line has a secret, or a mark for one, which is what its hints were about
}

// noteHint takes the hint of the word at text[i:end], unless that is part of a mark or of the path that grep puts before a line.
func (s *scanner) noteHint(i, end int) {
	text := s.text
	word := text[i:end]
	if len(word) > longestName || s.mode == Messages || i-s.line > longestLine {
		return
	}
	var found hint
	switch {
	case equalFold(word, "u") && among(at(text, i-1), "-/") && is(at(text, i-2), blank):
		found = accountHint
	case hasPrefix(word, "7z"):
		found = programHint
	case string(word) == "WiFi":
		found = signInHint
	case len(word) >= 3:
		found = s.known.ofName(word)
	}
	if found == 0 || isScrambled(word) || inMark(text, skipBack(text, i, upper|joiner, len(connectionString))) {
		return
	}
	pathEnd := skip(near(text, end), end, urlSafe|dot|base64ed)
	if at(text, pathEnd) == ':' && has(text[end:pathEnd], dot) {
		return
	}
	s.hints.here |= found
	s.hintEnd = end + hintReach
}

// endLine hands the hints of a line to those that follow it.
func (h *hints) endLine(line []byte) {
	here, spent := h.here, h.spent
	h.here, h.spent = 0, false
	if spent && here == 0 { // a list of them may go on
		return
	}
	if spent {
		here = 0
	}
	h.life = max(0, h.life-1)
	if h.life == 0 {
		*h = hints{}
	}
	if here != 0 {
		h.above, h.life = h.above|here, hintLines
	}
	if h.life > 0 && !isOnlyPrefix(line) {
		h.last, h.heading = here, endsIn(line, ":") || endsIn(line, "]")
	}
}

// isOnlyPrefix recognises an empty line behind what a tool has put before it.
func isOnlyPrefix(line []byte) bool {
	return !has(line, letter) || endsIn(line, "|") || among(at(line, len(line)-1), ":-") && is(at(line, len(line)-2), digit)
}

// reachFrom sets how far the hints of earlier lines reach into the one that starts at i.
func (s *scanner) reachFrom(i int) {
	s.hintEnd = 0
	if s.hints.above != 0 {
		s.hintEnd = i + hintReach
	}
}

// hinted looks for a secret that starts with the word at i, where a hint holds.
func (s *scanner) hinted(i int) span {
	if i >= s.hintEnd || i < s.argumentEnd || s.inHandle(i) {
		return span{}
	}
	a := argumentAt(s.text[s.line:], i-s.line)
	s.argumentEnd = s.line + a.end
	if a.end-a.start < shortestPassword || a.end-a.start >= window {
		return span{}
	}
	a.dropFlagOrUser(s.hints.here)
	found := s.hints.judge(a)
	if found == "" || placeholder(a.value()) || s.program == mysql && string(a.previous(1)) == "-p" { // which asks for one
		return span{}
	}
	return span{s.line + a.start, s.line + a.end, found}
}
