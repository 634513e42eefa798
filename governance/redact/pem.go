package redact

import (
	"bytes"
	"encoding/base64"
)

const (
	dashes = "-----"
	// maxPEM is more than a 16,384-bit RSA key takes.
	maxPEM = 16 << 10
	// maxKeyGap is how many other lines, such as a block's headers, may come before a key's next line.
	maxKeyGap = 6
)

// pem looks for a private key that begins or ends with the dashes at i.
func (s *scanner) pem(i int) span {
	text, rule := s.text, i+len(dashes)
	begins := hasPrefix(text[i:], dashes+"BEGIN ") || hasPrefix(text[i:], "---- BEGIN ")
	if !begins && !hasPrefix(text[i:], dashes+"END ") {
		return span{}
	}
	title, _, ok := bytes.Cut(clip(text, rule, 64), []byte("----"))
	if !ok || !bytes.Contains(title, []byte("PRIVATE KEY")) || has(title, newline) {
		s.keyLines, s.keyFrom = 0, -1
		return span{}
	}
	body := min(len(text), rule+len(title)+len(dashes))
	if !begins { // the start was cut off
		s.keyLines, s.keyFrom = 0, -1
		if start := keyLinesBefore(text, i); start >= 0 {
			return span{start, body, privateKey}
		}
		return span{}
	}
	n := bytes.Index(clip(text, body, maxPEM), []byte(dashes))
	if n < 0 && len(text)-body < maxPEM {
		s.unsettled = min(s.unsettled, i)
	}
	last := skip(near(text, body+max(0, n)), body+max(0, n), joiner) // a diff adds a dash
	if n < 0 || !hasPrefix(text[last:], "END ") {
		s.openKey(i)
		return span{}
	}
	// A program that only names the two lines has no key between them.
	between := text[body : body+n]
	bare := has(between, alnum) && only(between, alnum|base64ed|newline)
	if _, _, size := keyText(between); !bare && (size == 0 || size < n/8) {
		s.openKey(i) // as a stream must, if it passes this line on before the other
		return span{}
	}
	end := skip(text, last, alnum|blank)
	if hasPrefix(text[end:], dashes) {
		end += len(dashes)
	}
	s.keyLines, s.keyFrom, s.line = 0, -1, end
	return span{i, end, privateKey}
}

// openKey notes that the lines after i may be a key's.
func (s *scanner) openKey(i int) {
	if s.keyFrom < 0 {
		s.keyFrom = i
	}
	s.keyLines, s.keyOpened = maxKeyGap, true
}

// keyText finds the stretches of base64 among whatever a tool has put around them, and gives their bounds and total size.
func keyText(text []byte) (start, end, size int) {
	for i := 0; i < len(text); i++ {
		from := i
		i = skip(text, from, alnum|base64ed)
		run := text[from:i]
		if len(run) < 16 || !has(run, upper) || len(run) < 60 && (!dense(run) || at(text, i) == '(') {
			continue
		}
		if size == 0 {
			start = from
		}
		end, size = i, size+len(run)
	}
	return start, end, size
}

// keyLine takes the next line of a key whose end is not in sight.
func (s *scanner) keyLine(line []byte) {
	start, end, size := keyText(line)
	if size == 0 && !s.keyOpened && s.keyLines == maxKeyGap { // the last line is short
		end = len(bytes.TrimRight(line, "\"', \r\v"))
		start = skipBack(line, end, alnum|base64ed, 64)
		if last := line[start:end]; len(last) >= 4 && has(last, upper) && (dense(last) || line[end-1] == '=') {
			size = len(last)
		}
	}
	switch {
	case size > 0 && s.keyFrom >= 0:
		s.add(span{min(s.keyFrom, s.line+start), s.line + end, privateKey})
		s.keyLines = maxKeyGap
	case size > 0:
		s.add(span{s.line + start, s.line + end, privateKey})
		s.keyLines = maxKeyGap
	case !s.keyOpened:
		s.keyLines, s.keyFrom = s.keyLines-1, -1
	}
}

// keyLinesBefore gives the start of the full lines of base64, and one shorter, that come before the line at i. It is -1 for none.
func keyLinesBefore(text []byte, i int) int {
	start, end := -1, lineStart(text, i)
	for n := 0; end > 0 && i-end < maxPEM; n++ {
		from := lineStart(text, end-1)
		first, _, size := keyText(text[from:end])
		switch {
		case 64 <= size && size <= 80 && is(text[end-1], newline):
			start = from + first
		case n > 0 || size > 80 || bytes.Contains(text[from:end], []byte(dashes)):
			return start
		}
		end = from
	}
	return start
}

// lineStart looks back from i by at most a window.
func lineStart(text []byte, i int) int {
	for limit := max(0, i-window); i > limit && text[i-1] != '\n' && text[i-1] != softBreak && !hasPrefix(text[i-1:], dashes+"END"); {
		i--
	}
	return i
}

// encodedKey knows a private key without its title, by the first bytes that its base64 stands for.
func (s *scanner) encodedKey(i int) span {
	text := s.text
	if !among(text[i], "MbL") || len(text)-i < 60 || skip(clip(text, i, 60), 0, alnum|base64ed) < 60 || inEncoding(text, i) {
		return span{}
	}
	var head [45]byte
	if _, err := base64.StdEncoding.Decode(head[:], text[i:i+60]); err != nil {
		return span{}
	}
	armoured := hasPrefix(head[:], dashes+"BEGIN ") && bytes.Contains(head[:], []byte("PRIVATE KEY"))
	if !armoured && !isPrivateDER(head[:]) && !hasPrefix(head[:], "openssh-key-v1") {
		return span{}
	}
	s.openKey(i)
	return span{i, skip(text, i, alnum|base64ed), privateKey}
}

// isPrivateDER recognises PKCS #1, PKCS #8 and SEC 1: a sequence that opens with the version 0 or 1.
func isPrivateDER(head []byte) bool {
	fields := head[2:]
	if head[1] == 0x81 || head[1] == 0x82 {
		fields = fields[head[1]&3:]
	}
	return head[0] == 0x30 && hasPrefix(fields, "\x02\x01") && fields[2] <= 1 && among(fields[3], "\x02\x04\x30")
}
