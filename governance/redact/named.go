package redact

import (
	"bytes"
	"strings"
)

// assignment looks for NAME=VALUE or NAME: VALUE around the sign at i.
func (s *scanner) assignment(i int) span {
	text := s.text
	from := i + 1
	switch next := at(text, from); {
	case text[i] == ':' && next == '=', text[i] == '=' && next == '>':
		from++
	case next == ' ' && text[i] == ':' && s.mode == Messages && !is(at(text, i-1), quote):
		return span{}
	case next == text[i]: // a comparison, or a path in C++ or Rust
		return span{}
	}
	end := skipBack(text, i, blank, 32)
	spaced := end < i
	if at(text, end-1) == ']' && is(at(text, end-2), quote) {
		end--
	}
	quoted := is(at(text, end-1), quote)
	if quoted {
		end--
		if at(text, end-1) == '\\' {
			end--
		}
	}
	start := skipBack(text, end, urlSafe, longestName)
	if at(text, start-1) == '/' && text[i] == ':' { // /etc/passwd:1:root, as grep prints it
		return span{}
	}
	if assignsVariable(text, start, end, from, spaced) {
		return span{}
	}
	r := roleOf(text[start:end], s.mode)
	inQuery := at(text, start-1) == '?' || at(text, start-1) == '&'
	if inQuery && oneOf(text[start:end], "key", "sig") && isOpaque(clip(text, from, window)) {
		r = role{apiKey, opaque}
	} else if equalFold(text[start:end], "key") && !quoted {
		before := text[skipBack(text, max(0, start-1), letter, 16):max(0, start-1)]
		switch {
		case oneOf(before, "api", "secret", "private", "access"):
			r = roleOf(text[start-1-len(before):end], s.mode)
		case !oneOf(before, "public", "cache", "host", "owner", "agent"):
			r = role{hexSecret, longHex}
		}
	}
	if r.label == "" {
		return span{}
	}
	// secret := other, or password=password
	value := skip(near(text, from), from, blank)
	if word := text[value:skip(near(text, value), value, urlSafe)]; len(word) > 0 &&
		(from > i+1 && text[i] == ':' && !has(word, digit) || has(word, joiner) && bytes.Equal(word, text[start:end])) {
		return span{}
	}
	return s.value(r, from, text[i] == ':' || spaced)
}

// assignsVariable recognises code that gives the name at text[start:end] the value
// of a variable: self.password = other, or Password: other, with a comma to follow.
func assignsVariable(text []byte, start, end, from int, spaced bool) bool {
	value := skip(near(text, from), from, blank)
	if value == from || !is(at(text, value), letter) {
		return false
	}
	after := at(text, skip(near(text, value), value, letter|joiner))
	if spaced && at(text, start-1) == '.' && !is(after, digit) {
		receiver := text[skipBack(text, start-1, letter, 8) : start-1]
		if oneOf(receiver, "self", "this") {
			return true
		}
	}
	if after != ',' {
		return false
	}
	return spaced || is(at(text, start), upper) && has(text[start+1:max(start+1, end)], upper) && has(text[start:end], lower)
}

// nearName looks for an opaque token at i with a telling name up to three words
// before it, as in .netrc, a typed declaration or define('DB_PASSWORD', '…').
func (s *scanner) nearName(i int) span {
	text := s.text
	if !is(at(text, i-1), blank|quote) || !isOpaque(clip(text, i, window)) {
		return span{}
	}
	end := i
	for range 3 {
		for limit := end - 6; end > max(0, limit) && strings.IndexByte(" \t\"'`:=,", text[end-1]) >= 0; {
			end--
		}
		start := skipBack(text, end, urlSafe, longestName)
		if r := roleOf(text[start:end], Credentials); r.label != "" && r.needs <= unbroken {
			return span{i, skip(text, i, urlSafe|base64ed), r.label}
		}
		// Any other word in between may be the name of a neighbouring, harmless value.
		if !oneOf(text[start:end], "is", "string", "str", "value", "b") {
			break
		}
		end = start
	}
	return span{}
}

// flag looks for --NAME VALUE at i.
func (s *scanner) flag(i int) span {
	text := s.text
	if at(text, i+1) != '-' || !is(at(text, i+2), letter) || !is(at(text, i-1), space|quote) && text[i-1] != '[' {
		return span{}
	}
	end := skip(near(text, i), i, urlSafe)
	if value := at(text, end+1); at(text, end) != ' ' || value == '-' || value == ' ' {
		return span{}
	}
	r := roleOf(text[i:end], s.mode)
	if r.label == "" {
		return span{}
	}
	return s.value(r, end, true)
}

// element looks for <NAME>VALUE</ around the bracket at i.
func (s *scanner) element(i int) span {
	text := s.text
	start := skipBack(text, i, urlSafe, longestName)
	if at(text, start-1) != '<' {
		return span{}
	}
	r := roleOf(text[start:i], s.mode)
	if r.label == "" {
		return span{}
	}
	if value, _, ok := bytes.Cut(clip(text, i+1, window), []byte("</")); ok && !has(value, newline) && r.fits(value) {
		return span{i + 1, i + 1 + len(value), r.label}
	}
	return span{}
}

// value judges what follows a telling name. It is loose where a sentence or a program could be going on instead.
func (s *scanner) value(r role, from int, loose bool) span {
	text := s.text
	start := skip(text, from, blank)
	if start > from && !loose { // PASSWORD= and then something else
		return span{}
	}
	var opening []byte
	if is(at(text, start), quote) {
		opening = text[start : start+1]
	} else if at(text, start) == '\\' && is(at(text, start+1), quote) {
		opening = text[start : start+2]
	}
	start += len(opening)
	end := valueEnd(near(text, start), start, opening, r)
	value := text[start:end]
	if !r.fits(value) || opening == nil && (isCode(value, loose) || loose && isProse(text, start, end)) {
		return span{}
	}
	if opening == nil && r.needs == anything && len(value) < 5 && (r.label != password || len(value) < 3) { // secret: 7
		return span{}
	}
	if opening != nil && is(at(value, 0), blank) { // the quote closed a prompt: input("Password: ") + …
		return span{}
	}
	if opening != nil && start > from+len(opening) && bytes.IndexByte([]byte("),;"), value[0]) >= 0 {
		return span{}
	}
	found := span{start, valueEnd(text, start, opening, r), r.label}
	if hasPrefix(value, dashes) { // a PEM block runs on past the value's line
		return span{}
	}
	if hasPrefix(value, "eyJ") && r.label != password {
		found.label = jwt
	} else if r.label == secret && len(value) >= 32 && only(value, hex) {
		found.label = hexSecret
	}
	// A phrase has spaces in it, so leave it whole for the word list to find.
	if opening == nil && r.needs != scheme && s.startsPhrase(start) {
		return span{}
	}
	return found
}

// valueEnd finds the closing quote, or where a bare value stops.
func valueEnd(text []byte, start int, opening []byte, r role) int {
	i := start
	if opening != nil {
		for ; i < len(text) && !is(text[i], newline) && !bytes.HasPrefix(text[i:], opening); i++ {
			if text[i] == '\\' && !is(at(text, i+1), newline) {
				i++
			}
		}
		return i
	}
	if r.needs == scheme {
		if word := skip(text, i, letter); at(text, word) == ' ' {
			i = word + 1
		}
	}
	for ; i < len(text) && !is(text[i], space); i++ {
		c, next := text[i], at(text, i+1)
		if c == '\\' && (next == 'n' || next == '"') || c == '"' && !is(next, alnum) || c == ',' && next == '"' {
			break
		}
		if c == '&' || c == ';' { // the next parameter of a query or a connection string
			if name := skip(near(text, i), i+1, urlSafe); name > i+1 && at(text, name) == '=' {
				break
			}
		}
		if r.needs == digits && is(c, digit) && next == ' ' && is(at(text, i+2), digit) {
			i++
		}
	}
	braced := bytes.IndexByte(text[start:i], '{') >= 0
	for i > start && (is(text[i-1], quote) || text[i-1] == ',' || text[i-1] == ';' || text[i-1] == '}' && !braced) {
		i--
	}
	return i
}

// isCode recognises an expression or a type where a bare value would be.
func isCode(value []byte, loose bool) bool {
	if !has(value, alnum) {
		return true
	}
	if loose {
		value = bytes.TrimLeft(value, "&*[]!(")
	}
	end := skip(value, 0, urlSafe|dot)
	name, after := value[:end], at(value, end)
	dotted := has(bytes.TrimRight(name, "."), dot)
	// base64.b64encode(…), ed25519.PrivateKey
	if dotted && loose && (after == '(' || roleOf(name, All).label != "") {
		return true
	}
	// pair[1]
	if after == '[' && only(name, lower|joiner) && end > 0 && bytes.HasSuffix(bytes.TrimRight(value, ")"), []byte("]")) {
		return true
	}
	if end == 0 || has(name, digit) && random(name) {
		return false
	}
	if after == '(' || after == '[' || after == '<' || after == '{' || hasPrefix(value[end:], "::") {
		return loose || !has(value, digit)
	}
	if len(bytes.TrimRight(value[end:], ")]}:?!")) > 0 || has(name, digit) {
		return false
	}
	// self.password, cfg.Token, or a variable that is itself named for a secret
	variable := dotted || !has(name, joiner) && len(name) <= 12 || loose && !bytes.Contains(name, []byte("-"))
	if dotted && loose || variable && roleOf(name, All).label != "" {
		return true
	}
	return oneOf(name, "string", "str", "bytes", "byte", "bool", "boolean", "int", "any",
		"none", "null", "nil", "true", "false", "secretstr")
}

// isProse recognises a plain word with another after it: "password: must be longer".
func isProse(text []byte, start, end int) bool {
	return is(text[start], letter) && only(text[start+1:end], lower) && at(text, end) == ' ' && is(at(text, end+1), letter) &&
		at(text, skip(near(text, end), end+1, urlSafe)) != '=' && at(text, skip(near(text, end), end+1, urlSafe)) != ':'
}

// startsPhrase reports whether a seed phrase's worth of listed words starts at i, with single spaces.
func (s *scanner) startsPhrase(i int) bool {
	for range shortestPhrase {
		end := skip(near(s.text, i), i, letter)
		if _, known := seedWords()[pack(s.text[i:end])]; !known || end-i > 8 || end == len(s.text) && i == end {
			return false
		}
		i = skip(near(s.text, end), end, blank)
	}
	return true
}
