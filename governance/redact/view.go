package redact

import (
	"bytes"
	"slices"
	"strconv"
)

// softBreak stands for an escaped line break, which ends a line but not a quoted value.
const softBreak = '\v'

// decorated marks the bytes that can begin a decoration.
var decorated = [256]bool{0: true, 0x1b: true, '\\': true, '&': true}

var entities = [...]struct{ written, plain string }{
	{"&quot;", `"`}, {"&#34;", `"`}, {"&#39;", "'"}, {"&#x27;", "'"}, {"&apos;", "'"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&amp;", "&"},
}

// undecorate reads the colour code, escape or entity at i. It gives what that stands for, and where it ends.
func undecorate(text []byte, i int) (plain string, end int) {
	switch text[i] {
	case 0: // between the variables of a process's environment
		return string(softBreak), i + 1
	case 0x1b:
		return "", colourEnd(text, i+1)
	case '&':
		for _, e := range entities {
			if hasPrefix(text[i:], e.written) {
				return e.plain, i + len(e.written)
			}
		}
		return "&", i + 1
	}
	// Each round of quoting doubles the backslashes.
	end = i + 1
	for end-i < 8 && at(text, end) == '\\' {
		end++
	}
	switch c := at(text, end); {
	case end-i == 3 && among(c, "nru"): // a command's line goes on
		return `\`, i + 2
	case c == 'n':
		return string(softBreak), end + 1
	case c == 'r' && hasPrefix(text[end+1:], string(text[i:end])+"n"):
		backslashes := end - i
		return string(softBreak), end + backslashes + len("rn")
	case c == 'r' && at(text, end+1) == '\\':
		return "\r", end + 1
	case c == 't':
		return "\t", end + 1
	case c == '/':
		return "/", end + 1
	case c == '"' && (end-i)%2 == 1:
		return `\"`, end + 1
	case hasPrefix(text[end:], "u001b["):
		return "", colourEnd(text, end+len("u001b"))
	case hasPrefix(text[end:], "u00") && len(text) >= end+5 && only(text[end+3:end+5], hex):
		code, _ := strconv.ParseUint(string(text[end+3:end+5]), 16, 8)
		if n := bytes.IndexByte([]byte(escapable), byte(code)); n >= 0 {
			return escapable[n : n+1], end + 5
		}
	}
	return `\\\\\\\\`[:end-i], end
}

// escapable is what JSON encoders escape to make their output safe in a page.
const escapable = `"&'+/<=>`

// colourEnd gives the end of the terminal's control sequence whose bracket is at i.
func colourEnd(text []byte, i int) int {
	if at(text, i) != '[' {
		return i
	}
	for end := i + 1; end < i+32; end++ {
		if c := at(text, end); is(c, letter) {
			return end + 1
		} else if !is(c, digit) && c != ';' && c != '?' {
			break
		}
	}
	return i
}

// appendView gives text as a reader would see it, without its decorations.
func appendView(view, text []byte) []byte {
	view = slices.Grow(view, len(text))
	from := 0
	for i := 0; i < len(text); {
		if !decorated[text[i]] {
			i++
			continue
		}
		plain, end := undecorate(text, i)
		view = append(append(view, text[from:i]...), plain...)
		from, i = end, end
	}
	return append(view, text[from:]...)
}

// A cursor finds places of the view in the text again, from left to right.
type cursor struct {
	text       []byte
	raw, plain int
}

// end gives the first place in the text that has n bytes of the view before it.
func (c *cursor) end(n int) int {
	for c.plain < n && c.raw < len(c.text) {
		if decorated[c.text[c.raw]] {
			plain, end := undecorate(c.text, c.raw)
			c.raw, c.plain = end, c.plain+len(plain)
		} else {
			c.raw, c.plain = c.raw+1, c.plain+1
		}
	}
	return c.raw
}

// start is end, but goes on past any colour codes.
func (c *cursor) start(n int) int {
	for c.end(n); c.raw < len(c.text) && decorated[c.text[c.raw]]; {
		plain, end := undecorate(c.text, c.raw)
		if plain != "" {
			break
		}
		c.raw = end
	}
	return c.raw
}
