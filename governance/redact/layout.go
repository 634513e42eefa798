package redact

import "bytes"

// A layout is what earlier lines say about the next. It holds no position, so it
// carries from one write of a stream to another, and from one string of JSON to another.
// Tools put numbers, file names and signs before a line, so nothing here counts from its start.
type layout struct {
	begun    bool
	handle   bool // the text is the value of a member named as a cursor or a handle
	pair     role // of the last name: NAME, for the value: that follows
	below    role // of a name whose value is on the next line
	wrapped  label
	program  program
	table    table
	hints    hints
	keyLines int // each of these counts down the lines for which something holds
	pairLife int
	netrc    int
	cards    int
	awsID    int
}

// A table is one with secrets in some columns.
type table struct {
	separator byte
	columns   int
	roles     [16]role // from the right
	ruled     bool     // the heading is sure to be one
	cards     bool
}

// endLine looks at the line that ends at i as a whole.
func (s *scanner) endLine(i int) {
	line := bytes.TrimRight(s.text[min(s.line, i):i], " \t\r")
	if s.keyLines > 0 {
		s.keyLine(line)
	}
	if s.below.label != "" {
		s.valueLine(line)
	}
	if s.awsID > 0 {
		s.awsSecret(line)
	}
	if s.table.columns > 0 {
		s.row(line)
	}
	if s.header && !s.table.ruled {
		s.table = heading(line, s.mode)
	}
	s.wrap(line)
	s.hints.endLine(line)
	s.reachFrom(i + 1)
	if at(line, len(line)-1) != '\\' {
		s.program = noProgram
	}
	s.pairLife, s.netrc, s.cards, s.awsID = max(0, s.pairLife-1), max(0, s.netrc-1), max(0, s.cards-1), max(0, s.awsID-1)
	s.below, s.nextBelow = s.nextBelow, role{}
	s.begun, s.header, s.keyOpened, s.line = true, false, false, i+1
}

// valueLine takes a line that is one value: of a YAML block, or put there by a formatter.
func (s *scanner) valueLine(line []byte) {
	end := len(bytes.TrimRight(line, ",;"))
	start := bytes.LastIndexAny(line[:end], " \t") + 1
	before := at(line, skipBack(line, start, blank, window)-1)
	opening := openingAt(line, start)
	quoted := opening != nil && end-start > 2*len(opening) && bytes.HasSuffix(line[:end], opening)
	switch {
	case start == end || among(before, ":=") && at(line, start-2) != ' ':
		return
	case quoted:
		start, end = start+len(opening), end-len(opening)
	case s.below.needs == generated || is(before, letter) || line[end-1] == ':':
		return
	}
	if s.below.fits(clip(line[:end], start, window)) {
		s.add(span{s.line + start, s.line + end, s.below.label})
	}
}

// wrap takes the rest of a token that was broken at the edge of a terminal.
func (s *scanner) wrap(line []byte) {
	const narrowest = 60
	if s.wrapped != "" {
		end := skip(line, 0, urlSafe|dot|base64ed)
		rest := bytes.TrimRight(line[:end], "=")
		if len(rest) >= 6 && dense(rest) && !bytes.Contains(rest, []byte("=")) && !among(at(line, end), ":(") {
			s.add(span{s.line, s.line + end, s.wrapped})
		}
	}
	s.wrapped = ""
	if n := len(s.spans); n > 0 && len(line) >= narrowest && s.spans[n-1].end == s.line+len(line) && s.keyLines == 0 {
		s.wrapped = s.spans[n-1].label
	}
}

// awsSecret looks beside an access key's id for its secret, which has no prefix.
func (s *scanner) awsSecret(line []byte) {
	for i := 0; i < len(line); i++ {
		start := i
		for is(at(line, i), alnum) || among(at(line, i), "+/") {
			i++
		}
		if i-start == 40 && at(line, i) != '=' && isOpaque(line[start:i]) {
			s.add(span{s.line + start, s.line + i, awsKey})
		}
	}
}

// heading reads the names of a table's columns, as CSV, TSV or a database's client gives them.
func heading(line []byte, mode Mode) (t table) {
	n := bytes.LastIndexAny(line, ",|\t")
	if n < 0 || len(line) > 4*window || line[n] == ',' && n == len(line)-1 {
		return table{}
	}
	t.separator = line[n]
	// A number and a tab before the line make no column.
	for end := len(line); end >= 0 && t.columns < len(t.roles); t.columns++ {
		start := cellStart(line, end, t.separator)
		cell := line[start:end]
		if start == 0 {
			cell = cell[bytes.LastIndexAny(cell, "\t:+\xbf")+1:]
		}
		name := bytes.Trim(cell, ` "`)
		if start > 0 && (!only(name, urlSafe|blank) || t.separator == ',' && at(cell, 0) == ' ') {
			return table{}
		}
		t.cards = t.cards || mentions(name, "card")
		if r := roleOf(name, mode); r.label != "" && bytes.Count(name, []byte(" ")) < 4 {
			t.roles[t.columns] = r.atLeast(typed)
		}
		end = start - 1
	}
	if t.roles == [len(t.roles)]role{} && !t.cards {
		return table{}
	}
	return t
}

// cellStart finds the start of the cell that ends at end.
func cellStart(line []byte, end int, separator byte) int {
	if at(line, end-1) == '"' && separator == ',' {
		if n := bytes.LastIndex(line[:end-1], []byte(`,"`)); n >= 0 {
			return n + 1
		}
	}
	return bytes.LastIndexByte(line[:end], separator) + 1
}

func (s *scanner) row(line []byte) {
	t := &s.table
	if t.separator == '|' && (bytes.Contains(line, []byte("---")) || !t.ruled) {
		t.ruled = bytes.Contains(line, []byte("---"))
		if !t.ruled {
			*t = table{}
		}
		return
	}
	if bytes.Count(line, []byte{t.separator}) < t.columns-1 {
		*t = table{}
		return
	}
	for column, end := 0, len(line); column < t.columns && end >= 0; column++ {
		start := cellStart(line, end, t.separator)
		from := start
		if start == 0 {
			from = bytes.LastIndexAny(bytes.TrimRight(line[:end], " "), " \t:") + 1
		}
		value := bytes.TrimLeft(line[from:end], ` "`)
		from, value = end-len(value), bytes.TrimRight(value, ` "`)
		if r := t.roles[column]; r.fits(clip(value, 0, window)) && !isCode(clip(value, 0, window), false) {
			s.add(span{s.line + from, s.line + from + len(value), r.label})
		}
		end = start - 1
	}
}
