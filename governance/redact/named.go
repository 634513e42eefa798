package redact

import "bytes"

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
	start, end, quoted := nameBefore(text, i)
	name, spaced := text[start:end], is(at(text, i-1), blank) || is(at(text, end), blank)
	if len(name) == 0 || at(text, start-1) == '/' && text[i] == ':' && !quoted { // /etc/passwd:1:root, as grep prints it
		return span{}
	}
	choice := spaced && hasPrefix(text[max(0, start-3):], "? ") || text[i] == ':' && at(text, start-2) == '?'
	if quoted && choice { // between two strings
		return span{}
	}
	if text[i] == ':' && at(text, from) == '-' && at(text, start-1) == '{' { // ${NAME:-default}
		from++
	}
	r := s.roleAt(start, end, from, quoted)
	if r.needs == handle {
		s.handleEnd = skipUntil(near(text, from), skip(near(text, from), from, blank|quote), space|quote)
	}
	if r.label == "" || assignsVariable(text, start, end, from, spaced) {
		return span{}
	}
	value := skip(near(text, from), from, blank)
	if among(at(text, value), "|>") && endsLine(text, skip(near(text, value), value+1, joiner)) {
		s.nextBelow = r
		return span{}
	}
	if at(text, value) == '{' { // NAME: {value: VALUE}, as in Terraform's state
		s.pair, s.pairLife = r.atLeast(typed), 5
	}
	if endsLine(text, value) {
		s.nextBelow = role{r.label, generated}
		return span{}
	}
	// secret := other, or password=password
	if word := text[value:skip(near(text, value), value, urlSafe)]; len(word) > 0 && !has(word, digit) &&
		(hasPrefix(text[i:], ":=") || hasPrefix(text[i:], "=>") || has(word, joiner) && bytes.Equal(word, name)) {
		return span{}
	}
	loose := text[i] == ':' || spaced
	if openingAt(text, value) == nil && isOperand(text, start, i, value) {
		return span{}
	}
	found := s.value(r, from, loose)
	if found.label != "" && echoes(name, text[found.start:min(found.end, found.start+window)]) && is(at(text, found.start-1), quote) {
		return span{}
	}
	return found
}

// nameBefore finds the name that the sign at i gives a value, through its quotes, brackets and type.
func nameBefore(text []byte, i int) (start, end int, quoted bool) {
	end = i
	if text[i] == '=' && among(at(text, i-1), "?+") { // make's and a shell's
		end--
	}
	end = skipBack(text, end, blank, 48)
	if at(text, end-1) == ']' && is(at(text, end-2), quote) {
		end--
	}
	if text[i] == '=' {
		end = beforeCharArray(text, end)
	}
	quoted = is(at(text, end-1), quote)
	if quoted {
		end--
		if at(text, end-1) == '\\' {
			end--
		}
	}
	start = nameStart(text, end)
	if text[i] == '=' && oneOf(text[start:end], "string", "str") {
		start = len(bytes.TrimSuffix(text[:start], []byte("'static ")))
		end = len(bytes.TrimRight(text[max(0, start-3):start], " :&")) + max(0, start-3)
		start = skipBack(text, end, urlSafe, longestName)
	}
	return start, end, quoted
}

// beforeCharArray moves end back over the brackets of C's char NAME[SIZE].
func beforeCharArray(text []byte, end int) int {
	if at(text, end-1) != ']' {
		return end
	}
	bracket := skipBack(text, end-1, digit, 4) - 1
	if at(text, bracket) != '[' || string(wordBefore(text, nameStart(text, bracket))) != "char" {
		return end
	}
	return bracket
}

// roleAt reads the name at text[start:end] with what lies around it. Its value starts at from.
func (s *scanner) roleAt(start, end, from int, quoted bool) role {
	text, name := s.text, s.text[start:end]
	if namesPair(name) {
		value := skip(near(text, from), from, blank)
		value += len(openingAt(text, value))
		s.pair = roleOf(text[value:skip(near(text, value), value, urlSafe|dot|base64ed)], s.mode)
		s.pairLife = 3
	}
	inQuery := among(at(text, start-1), "?&")
	terraformDefault := string(name) == "default" && text[from-1] == '='
	switch {
	case (valuesPair(name) || terraformDefault) && s.pairLife > 0:
		s.pairLife = 0
		return s.pair
	case string(name) == "PWD" && !isFolder(clip(text, from, 8)): // ODBC's, and not the shell's
		return role{password, typed}
	case string(name) == "secret" && followsAccount(text, start):
		return role{}
	case isJWKPart(name) && text[from-1] == ':':
		return role{privateKey, jwkPart}
	case text[from-1] == '=' && s.isSessionCookie(start, name):
		return role{secret, generated}
	case inQuery && oneOf(name, "key", "sig") && isOpaque(clip(text, from, window)):
		return role{apiKey, opaque}
	case inQuery && mentions(name, "signature") && len(name) > len("signature"): // of a presigned URL
		return role{secret, keyLike}
	case !oneOf(name, "key", "seed", "phrase"):
		return roleOf(name, s.mode)
	}
	// The name may be several words: "Secret access key", api.key.
	var before []byte
	opensLine := is(at(text, start-1), newline)
	if !opensLine {
		first := skipBack(text, start-1, letter, 16)
		before = text[first : start-1]
		if r := roleOf(text[first:end], s.mode); r.label != "" {
			return r
		}
	}
	if opensLine && (string(name) == "KEY" || string(name) == "SEED") {
		return role{apiKey, keyLike}
	}
	if equalFold(name, "seed") && quoted { // as in the agent's key file
		return role{privateKey, longHex}
	}
	if equalFold(name, "key") && !quoted && !oneOf(before, "public", "cache", "host", "owner", "agent", "gpg", "pgp") {
		return role{hexSecret, longHex}
	}
	return role{}
}

// isSessionCookie recognises a name at start that is only an id elsewhere, but signs its holder in as a cookie.
func (s *scanner) isSessionCookie(start int, name []byte) bool {
	before := s.text[max(s.line, start-window):max(s.line, start)]
	isSession := oneOf(lastWord(name), "sid", "sess", "session", "sessionid") || oneOf(name, "session_id", "session-id")
	if !isSession || roleOf(name, s.mode).label != "" {
		return false
	}
	return mentions(before, "cookie:", `cookie"`, `cookie\"`, "cookie'", "-cookie ")
}

// isFolder recognises the start of an absolute path, after any blanks or quotes.
func isFolder(value []byte) bool {
	value = bytes.TrimLeft(value, ` "'\`)
	return at(value, 0) == '/' || at(value, 1) == ':'
}

// followsAccount recognises the place in an ARN that gives the kind of resource, whose name comes next.
func followsAccount(text []byte, i int) bool {
	const accountDigits = 12
	return at(text, i-1) == ':' && skipBack(text, i-1, digit, accountDigits) == i-1-accountDigits
}

// namesPair and valuesPair recognise the two halves of {name: NAME, value: VALUE}.
func namesPair(name []byte) bool { return oneOf(name, "name", "key", "parameterkey", "optionname") }

func valuesPair(name []byte) bool { return oneOf(name, "value", "parametervalue") }

// isJWKPart recognises the members that only a private or symmetric JSON Web Key has.
func isJWKPart(name []byte) bool {
	return len(name) <= 2 && only(name, lower) && oneOf(name, "d", "p", "q", "dp", "dq", "qi", "k")
}

// openingAt gives the quote at i, with its backslash if it has one.
func openingAt(text []byte, i int) []byte {
	switch {
	case is(at(text, i), quote):
		return text[i : i+1]
	case at(text, i) == '\\' && is(at(text, i+1), quote):
		return text[i : i+2]
	}
	return nil
}

// element looks for <NAME>VALUE</ or <entry key="NAME">VALUE</ around the bracket at i.
func (s *scanner) element(i int) span {
	text := s.text
	if name := nameAttribute(text, i); name != nil {
		return s.content(roleOf(name, s.mode).atLeast(typed), name, i+1)
	}
	start := skipBack(text, i, urlSafe, longestName)
	if at(text, start-1) != '<' {
		name := s.qualifiedTag(i)
		return s.content(roleOf(name, s.mode).atLeast(typed), name, i+1)
	}
	name := text[start:i]
	r := roleOf(name, s.mode)
	switch {
	case namesPair(name):
		s.pair, s.pairLife = roleOf(text[i+1:skip(near(text, i), i+1, urlSafe|dot)], s.mode), 2
	case s.pairLife > 0 && (valuesPair(name) || equalFold(name, "string")):
		r, s.pairLife = s.pair, 0
	}
	return s.content(r, name, i+1)
}

// qualifiedTag gives the NAME of a <SPACE:NAME> or a <NAME type="…"> that ends at i.
func (s *scanner) qualifiedTag(i int) []byte {
	before := s.text[max(s.line, i-window):max(s.line, i)]
	bracket := bytes.LastIndexAny(before, "<>")
	if at(before, bracket) != '<' {
		return nil
	}
	tag, _, _ := bytes.Cut(before[bracket+1:], []byte(" "))
	if !is(at(tag, 0), letter) || endsIn(before, "/") {
		return nil
	}
	return tag[bytes.IndexByte(tag, ':')+1:]
}

// nameAttribute gives the NAME of a name="NAME" or key="NAME" that ends at i.
func nameAttribute(text []byte, i int) []byte {
	if !is(at(text, i-1), quote) {
		return nil
	}
	end := len(bytes.TrimSuffix(text[:i-1], []byte(`\`)))
	start := skipBack(text, end, urlSafe|dot, longestName)
	before := bytes.TrimRight(text[max(0, start-len(`name=\"`)):start], `"'\`)
	if !bytes.HasSuffix(before, []byte("name=")) && !bytes.HasSuffix(before, []byte("key=")) {
		return nil
	}
	return text[start:end]
}

// content judges the text of an element, which starts at from.
func (s *scanner) content(r role, name []byte, from int) span {
	if r.label == "" {
		return span{}
	}
	closing := "</"
	if hasPrefix(s.text[from:], "<![CDATA[") {
		from += len("<![CDATA[")
		closing = "]]>"
	}
	value, _, closed := bytes.Cut(clip(s.text, from, window), []byte(closing))
	nested := r.needs >= typed && bytes.Contains(value, []byte("<"))
	if !closed || nested || has(value, newline) || !r.fits(value) || echoes(name, value) {
		return span{}
	}
	return span{from, from + len(value), r.label}
}

// value judges what follows a telling name. It is loose where a sentence or a program could be going on instead.
func (s *scanner) value(r role, from int, loose bool) span {
	text := s.text
	start := skip(near(text, from), from, blank)
	if r.label == "" || start > from && !loose { // PASSWORD= and then something else
		return span{}
	}
	if among(at(text, start), "br@") && openingAt(text, start+1) != nil { // a literal's prefix
		start++
	}
	opening := openingAt(text, start)
	start += len(opening)
	end := valueEnd(near(text, start), start, opening, r)
	value := text[start:end]
	if !r.fits(value) || opening == nil && (isCode(value, loose) || loose && isProse(text, start, end)) {
		return span{}
	}
	if opening == nil && r.needs == anything && len(value) < 5 && (r.label != password || len(value) < 3) { // secret: 7
		return span{}
	}
	if opening != nil && is(at(value, 0), space) { // the quote closed a prompt: input("Password: ") + …
		return span{}
	}
	if (opening != nil && value[0] == '+' || value[0] == ')') && !dense(value) { // the name was in a string or a pattern
		return span{}
	}
	if opening != nil && among(value[0], "),;") && (start > from+len(opening) || is(at(value, 1), space)) {
		return span{}
	}
	found := span{start, valueEnd(text, start, opening, r), r.label}
	if hasPrefix(value, dashes+"BEGIN") { // a PEM block runs on past the value's line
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
		for ; i < len(text) && !among(text[i], "\r\n") && !bytes.HasPrefix(text[i:], opening); i++ {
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
		if c == '\\' && next == '"' || c == '"' && !is(next, alnum) || c == ',' && next == '"' {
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
