package redact

import "bytes"

// piped looks for echo PASSWORD | in front of a program that reads one, whose telling word ends at i.
func (s *scanner) piped(i int) {
	from := max(s.line, i-window)
	pipe := from + bytes.LastIndexByte(s.text[from:i], '|')
	if pipe < from || isFilter(s.text[pipe+1:i]) {
		return
	}
	text := s.text[:pipe+1]
	// In (echo A; echo B) | both are read.
	grouped := among(at(text, skipBack(text, pipe, blank, window)-1), ")}")
	for from < pipe {
		end := skip(text, from, letter)
		if !oneOf(text[from:end], "echo", "printf") || !is(at(text, end), blank) {
			from = max(end, from+1)
			continue
		}
		start, end := printedWord(text, end)
		next := at(text, skip(text, end, blank))
		if next == '|' || grouped && among(next, ";&)") {
			s.addPrinted(start, end, endsIn(s.text[:i], "chpasswd"))
		}
		from = end
	}
}

// isFilter reports whether a command only searches or copies its input, so that a telling word in it is a pattern or a file.
func isFilter(command []byte) bool {
	name, _, _ := bytes.Cut(bytes.TrimPrefix(bytes.TrimSpace(command), []byte("sudo ")), []byte(" "))
	return oneOf(name, "grep", "egrep", "rg", "sed", "awk", "tee", "cat")
}

// printedWord finds the first argument after i that is neither a flag of echo nor a format of printf.
func printedWord(text []byte, i int) (start, end int) {
	for {
		start = skip(text, i, blank)
		end = shellWordEnd(text, start)
		word := text[start:end]
		isFormat := bytes.Contains(word, []byte("%s")) && !among(at(text, skip(text, end, blank)), "|;&)")
		if !isFormat && !oneOf(word, "-n", "-e", "-ne", "-en", "--") {
			return start, end
		}
		i = end
	}
}

// shellWordEnd finds the first blank or operator that is outside quotes.
func shellWordEnd(text []byte, i int) int {
	for i < len(text) && !among(text[i], " \t|;&)") {
		opening := openingAt(text, i)
		if opening == nil {
			i++
			continue
		}
		i = valueEnd(text, i+len(opening), opening, role{}) + len(opening)
	}
	return min(i, len(text))
}

// addPrinted takes the word at text[start:end] as a password, without its quotes and any USER: before it.
func (s *scanner) addPrinted(start, end int, afterUser bool) {
	word := bytes.TrimRight(s.text[start:end], `"'\`)
	value := bytes.TrimLeft(word, `"'\`)
	if afterUser && !placeholder(value) {
		value = bytes.TrimLeft(value[bytes.IndexByte(value, ':')+1:], `"'\`)
	}
	if (role{password, anything}).fits(value) {
		end = start + len(word)
		s.add(span{end - len(value), end, password})
	}
}
