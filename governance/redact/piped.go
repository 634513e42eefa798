package redact

import "bytes"

// quotes may stand around a word, with the backslashes that JSON gives them.
const quotes = `"'\`

// piped looks for a password on the standard input of a program that reads one, whose telling word ends at i.
func (s *scanner) piped(i int) {
	onLine := max(s.line, i-window)
	lastPipe := onLine + bytes.LastIndexByte(s.text[onLine:i], '|')
	if onlyMentions(s.text[lastPipe+1 : i]) {
		return
	}
	s.hereString(i)
	if lastPipe >= onLine {
		s.printedBefore(lastPipe, i)
	}
}

// hereString looks for <<< PASSWORD in the rest of the command.
func (s *scanner) hereString(i int) {
	text := near(s.text, i)
	arrows := i + bytes.Index(text[i:], []byte("<<<"))
	if arrows < i || has(text[i:arrows], newline) || bytes.ContainsAny(text[i:arrows], "|;&") {
		return
	}
	start := skip(text, arrows+len("<<<"), blank)
	s.addLines(appendLines(nil, text[:hereStringEnd(text, start)], start), nil, i, anything)
}

// hereStringEnd ends a word at its first closing quote, since no pipe follows to show that the rest is the
// command's. It gives start where the arrows are only text: before the end of a quotation, or in a sentence.
func hereStringEnd(text []byte, start int) int {
	i := start
	if hasPrefix(text[i:], "$'") {
		i++
	}
	if opening := openingAt(text, i); opening != nil && !endsIn(opening, "`") {
		i += len(opening)
		end := valueEnd(text, i, opening, role{})
		if among(at(text, i), " ,)]}") || !bytes.HasPrefix(text[end:], opening) {
			return start
		}
		return end
	}
	for i < len(text) && !is(text[i], space) && !among(text[i], "|;&)<>`") && openingAt(text, i) == nil {
		i++
	}
	if is(at(text, skip(text, i, blank)), letter) {
		return start
	}
	return i
}

// printedBefore looks for echo PASSWORD | or yes PASSWORD | in front of the command.
func (s *scanner) printedBefore(lastPipe, i int) {
	text := s.text[:lastPipe+1]
	// What is printed may hold escaped line breaks, so only a real one ends the search.
	from := max(0, i-window)
	from += bytes.LastIndexByte(text[from:], '\n') + 1
	var pastYes bool // only the nearest counts, but it may be a word that an echo before it prints
	for blankAt := lastPipe; blankAt > from; blankAt-- {
		if !is(text[blankAt], blank) {
			continue
		}
		start := skipBack(text, blankAt, letter, window)
		isYes := !pastYes && string(text[start:blankAt]) == "yes" && startsCommand(text, start)
		if !isYes && !oneOf(text[start:blankAt], "echo", "printf") {
			continue
		}
		lines, format, end := printedLines(text, blankAt)
		pipe, grouped := pipeAfter(text, end)
		if pipe < 0 {
			continue
		}
		severalWords := len(lines) > 0 && has(text[lines[0].start:end], blank)
		sentence := severalWords && !bytes.ContainsAny(text[blankAt:end], quotes)
		needs := anything
		if isCellBorder(s.text, start, pipe) || sentence && (isYes || s.opensSentence(i)) {
			needs = typed
		}
		// Several words are more often a message, and what yes repeats an answer, unless their own pipeline has the program.
		if !severalWords && !isYes || !bytes.ContainsAny(s.text[pipe:i], ";&") {
			s.addLines(lines, format, i, needs)
		}
		pastYes = pastYes || isYes
		if !grouped && !isYes {
			return
		}
	}
}

// startsCommand reports whether the word at i stands where a program's name does, and not in a flag or a sentence.
func startsCommand(text []byte, i int) bool {
	before := wordBefore(text, i)
	return !has(before, letter) && !is(at(text, i-1), joiner) || oneOf(before, "run", "then", "do", "sudo")
}

// isCellBorder reports whether the pipe after a command, which starts at start, only parts two cells in the row of a table.
func isCellBorder(text []byte, start, pipe int) bool {
	before := text[max(0, start-window):start]
	border := bytes.LastIndexAny(before, "|\n"+string(softBreak))
	if at(before, border) != '|' {
		return false
	}
	cell := text[start-len(before)+border : pipe]
	inCodeSpan := bytes.Count(cell, []byte("`"))%2 == 1
	rest := clip(text, pipe, longestLine)
	rest = rest[:skipUntil(rest, 0, newline)]
	return !inCodeSpan && endsIn(bytes.TrimRight(rest, ` ,]}"`), "|")
}

// opensSentence reports whether more words follow the program that ends at i than the one user's name that it takes.
func (s *scanner) opensSentence(i int) bool {
	text := near(s.text, i)
	if !endsIn(text[:i], "passwd") && !endsIn(text[:i], "kinit") {
		return false
	}
	start := skip(text, i, blank)
	return start < len(text) && isProse(text, start, skip(text, start, letter))
}

// addLines takes the passwords among the lines that a program reads, whose telling word ends at i.
func (s *scanner) addLines(lines []span, format []byte, i int, needs evidence) {
	unquoted := func(line span) []byte { return bytes.Trim(s.text[line.start:line.end], quotes) }
	afterUser := endsIn(s.text[:i], "chpasswd") && !bytes.Contains(format, []byte(":%s"))
	readsOne := endsIn(s.text[:i], "sudo") // which leaves the other lines to its command
	for _, line := range lines {
		if !readsOne || bytes.Equal(unquoted(line), unquoted(lines[0])) {
			s.addPrinted(line.start, line.end, afterUser, needs)
		}
	}
}

// onlyMentions reports whether the telling word that ends some commands is a pattern or a file of the last.
func onlyMentions(commands []byte) bool {
	command := bytes.TrimSpace(commands[bytes.LastIndexAny(commands, ";&(")+1:])
	name, _, _ := bytes.Cut(bytes.TrimPrefix(command, []byte("sudo ")), []byte(" "))
	name = name[bytes.LastIndexAny(name, quotes)+1:] // the command may start a quotation
	return oneOf(name, "grep", "egrep", "rg", "sed", "awk", "getent", "read") || endsIn(command, "/etc/passwd")
}

// pipeAfter finds the pipe that takes the output of a command which ends at i: its own, or that of a group or a loop. It gives -1 for none.
func pipeAfter(text []byte, i int) (pipe int, grouped bool) {
	i = skip(text, i, blank)
	for _, redirection := range []string{"2>&1", "2>/dev/null", "2> /dev/null"} {
		if hasPrefix(text[i:], redirection) {
			i = skip(text, i+len(redirection), blank)
		}
	}
	if at(text, i) == '|' {
		return i, false
	}
	if !among(at(text, i), ";&)") {
		return -1, false
	}
	for pipe := i; pipe < len(text); pipe++ {
		if text[pipe] != '|' {
			continue
		}
		before := bytes.TrimSuffix(bytes.TrimSpace(text[:pipe]), []byte("2>&1"))
		before = bytes.TrimRight(before, " "+quotes)
		if endsIn(before, ")") || endsIn(before, "}") || endsIn(before, "done") || endsIn(before, "fi") {
			return pipe, true
		}
	}
	return -1, false
}

// printedLines finds the lines of the arguments after i that are no flags or format, and where those end.
func printedLines(text []byte, i int) (lines []span, format []byte, end int) {
	var isUser bool
	for {
		start := skip(text, i, blank)
		i = shellWordEnd(text, start)
		word, next := text[start:i], skip(text, i, blank)
		isLast := endsCommand(text, next)
		switch {
		case oneOf(word, "-n", "-e", "-ne", "-en", "--"):
		case format == nil && !isLast && bytes.Contains(word, []byte("%s")):
			format = word
		case format == nil:
			i = plainWordsEnd(text, start, i)
			return appendLines(nil, text[:i], start), nil, i
		default:
			isUser = !isUser && bytes.Contains(format, []byte("%s:%s"))
			if !isUser {
				lines = appendLines(lines, text[:i], start)
			}
		}
		if isLast {
			return lines, format, i
		}
	}
}

func endsCommand(text []byte, i int) bool {
	return i >= len(text) || among(text[i], "|;&)>") || is(text[i], newline) || hasPrefix(text[i:], "2>")
}

// plainWordsEnd extends the word at text[start:end] to the command's end, if only a passphrase's worth of unquoted words lies there.
func plainWordsEnd(text []byte, start, end int) int {
	const mostWords = 8
	last := end
	for range mostWords {
		next := skip(text, last, blank)
		if bytes.ContainsAny(text[start:last], quotes+"$`") {
			break
		}
		if endsCommand(text, next) {
			return last
		}
		last = shellWordEnd(text, next)
	}
	return end
}

// appendLines cuts the word that runs from start to the text's end at each escaped line break.
func appendLines(lines []span, text []byte, start int) []span {
	if hasPrefix(text[start:], "$'") { // bash's quotes for escapes, and no variable
		start++
	}
	for start < len(text) {
		end := skipUntil(text, start, newline)
		lines = append(lines, span{start: start, end: end})
		start = end + 1
	}
	return lines
}

// shellWordEnd finds the first space or operator that is neither quoted nor escaped.
// A quote that does not close counts as a letter, since it may end a quotation around the command.
func shellWordEnd(text []byte, i int) int {
	for i < len(text) && !is(text[i], space) && !among(text[i], "|;&)") {
		opening := openingAt(text, i)
		switch {
		case opening != nil && string(opening) != `\'`:
			i += len(opening)
			if closing := valueEnd(text, i, opening, role{}); closing < len(text) {
				i = closing + len(opening)
			}
		case text[i] == '\\' && at(text, i+1) != '\\':
			i += 2
		default: // JSON doubles a backslash, so only the last of several escapes
			i++
		}
	}
	return min(i, len(text))
}

// addPrinted takes the word at text[start:end] as a password, without its quotes and any USER: before it.
func (s *scanner) addPrinted(start, end int, afterUser bool, needs evidence) {
	word := bytes.TrimRight(s.text[start:end], quotes)
	value := bytes.TrimLeft(word, quotes)
	afterColon := bytes.TrimLeft(value[bytes.IndexByte(value, ':')+1:], quotes)
	if placeholder(value) || placeholder(afterColon) {
		return
	}
	if afterUser {
		value = afterColon
	}
	isJoined := hasPrefix(value, " +") // by code that builds the command
	isAnswer := oneOf(value, "y", "n")
	if !isJoined && !isAnswer && (role{password, needs}).fits(value) {
		end = start + len(word)
		s.add(span{end - len(value), end, password})
	}
}
