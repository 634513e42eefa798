package redact

import "bytes"

// echoes recognises a constant that spells a name: ACCESS_TOKEN = "access_token", apiKey: "x-api-key".
func echoes(name, value []byte) bool {
	if len(value) >= 4 && len(value) < len(name) && !has(value, lower) && bytes.EqualFold(value, name[:len(value)]) { // a keyword
		return true
	}
	if !only(value, letter|joiner|dot) {
		return false
	}
	return bytes.EqualFold(lastWord(name), lastWord(value)) || roleOf(value, All).label != "" && !has(value, joiner) && len(value) <= 12
}

// isOperand recognises a variable at value, by the program's text around it. The name starts at start, and its sign is at sign.
func isOperand(text []byte, start, sign, value int) bool {
	spaced := is(at(text, sign-1), blank) || at(text, sign-1) == '+'
	tight := !is(at(text, value-1), blank)
	if !tight && at(text, value) == '(' {
		return !dense(text[value:skipUntil(near(text, value), value, space)])
	}
	if !tight && (among(at(text, value), "{[") && is(at(text, value+1), quote) || hasPrefix(text[value:], "/^")) { // a list or a pattern
		return true
	}
	if at(text, value) == '{' && hasPrefix(text[skip(near(text, value), value+1, letter):], ": ") { // an object
		return true
	}
	if !tight && among(at(text, value), "&*") {
		value++
	}
	end := value
	for end < value+window && (is(at(text, end), alnum|dot) || among(at(text, end), "_$")) {
		end++
	}
	name := text[start:skip(text[:sign], start, urlSafe)]
	word := text[value:end]
	after := at(text, end)
	inCode := among(at(text, start-1), ".({,;") && tight
	camel := has(name, lower) && has(name[1:], upper)
	switch {
	case len(word) == 0:
		boolean := after == '!' && among(at(text, end+1), "01") && among(at(text, end+2), ",;)}") // minified
		return inCode && (boolean || among(after, "!([{") && text[sign] == ':')
	case after == ' ' && isKeyword(word), (spaced || among(after, ",;")) && isFlagBits(word):
		return true
	case inCode && (len(word) <= 3 || isVariable(word)) && among(after, ",;)}|&?[(=:"): // minified
		return true
	case hasPrefix(word, "this."), hasPrefix(word, "exports."), !tight && hasPrefix(text[end:], "?."):
		return true
	case hasPrefix(text[end:], "::"):
		return len(word) < 32
	case !tight && isVariable(word), spaced && after == ';' && !dense(word):
		return true
	case after == '(' && is(at(text, end+1), quote) && (spaced || inCode || camel), after == '(' && !dense(word) && (spaced || inCode):
		return true
	case after == '(' && spaced && at(text, skip(near(text, end), end+1, letter)) == '.': // encode(pair.key)
		return true
	case only(word, digit) && len(word) <= 3 && after == ',', spaced && bytes.Contains(word, []byte("$")) && after == '[':
		return true
	case (camel || spaced) && len(lastWord(word)) < len(word) && mentions(word, "password", "secret", "token", "privatekey", "apikey"):
		return true
	case camel && bytes.HasSuffix(word, []byte("Key")) && bytes.HasSuffix(name, []byte("Key")):
		return true
	case has(word, digit) && (!has(word, dot) || dense(word)) || len(word) >= 12 && dense(word):
		return false
	}
	compound := has(word, joiner|dot) || has(word[1:], upper) && has(word, lower) || word[0] == '$'
	closed := among(after, ",;)}") && (is(at(text, end+1), space) || among(at(text, end+1), ",;)}:") || inCode && compound)
	operator := after == ' ' && among(at(text, end+1), "?|&=+({<*:")
	switch {
	case value == sign+1 && !spaced:
		return closed && after != ';' || inCode && compound && among(after, "|&?[(;")
	case operator && text[sign] == '=', operator && among(at(text, end+1), "?|&=({"),
		hasPrefix(text[end:], " }") && (camel || compound || !mentions(name, "pass")):
		return true
	case closed:
		return compound || after == ';' || spaced || len(word) <= 6 || is(word[0], upper) || !equalFold(clip(text, start, 4), "pass")
	}
	return (spaced || camel && is(word[0], upper)) && compound && is(after, space)
}

// isKeyword recognises a word that opens an expression or a statement.
func isKeyword(word []byte) bool {
	return oneOf(word, "await", "yield", "new", "typeof", "void", "const", "let", "var", "return", "throw")
}

// isFlagBits recognises a constant in hex that is too short for a key.
func isFlagBits(word []byte) bool {
	return hasPrefix(word, "0x") && len(word) <= 10 && only(word[2:], hex)
}

// isVariable recognises the commonest names of variables and types.
func isVariable(word []byte) bool {
	if bytes.HasSuffix(word, []byte("Array")) || bytes.HasSuffix(word, []byte("String")) {
		return true
	}
	unnumbered := bytes.TrimRight(word, "0123456789")
	return oneOf(unnumbered, "value", "val", "name", "dir", "data", "text", "input", "arg", "result", "number",
		"object", "unknown", "never", "void", "null", "buffer", "int")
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

// isCode recognises an expression or a type where a bare value would be.
func isCode(value []byte, loose bool) bool {
	if !has(value, alnum) || hasPrefix(value, "string=") {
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
	if !is(text[start], letter) || !only(text[start+1:end], lower) || at(text, end) != ' ' {
		return false
	}
	nextIsName := among(at(text, skip(near(text, end), end+1, urlSafe)), "=:")
	return is(at(text, end+1), letter) && !nextIsName || hasPrefix(text[end+1:], marker)
}
