package redact

import "bytes"

// fits reports whether a value, or its first window, is a secret under this name.
func (r role) fits(value []byte) bool {
	if r.label == "" || placeholder(value) || r.needs != digits && isSetting(value) {
		return false
	}
	switch r.needs {
	case unbroken:
		typeName := r.label == privateKey && len(value) < 40 && only(value, letter|joiner)
		return len(value) >= 8 && !has(value, space) && !isPath(value) && !typeName
	case typed:
		mixed := has(value, digit) && has(value, letter) || len(value) >= 12 && random(value)
		return len(value) >= 8 && !has(value, space) && mixed && !isPath(value) && (!isWords(value) || r.looksChosen(value))
	case keyLike:
		number := bytes.TrimPrefix(value, []byte("0x"))
		size := skip(number, 0, hex)
		return size >= 32 && (size != 40 || len(number) == len(value)) && random(number) || role{r.label, opaque}.fits(value)
	case jwkPart:
		return len(value) >= 43 && only(value, urlSafe) && isOpaque(value)
	case opaque:
		return isOpaque(bytes.TrimPrefix(value, []byte("base64:")))
	case generated:
		word := value[:skipUntil(value, 0, space)]
		made := len(word) >= 12 && (random(word) || len(word) >= 20 && only(word, alnum))
		return made && !isWords(word) && !isAddress(value) && !isPath(value)
	case longHex:
		return skip(value, 0, hex) >= 32
	case scheme:
		end := skipUntil(value, 0, blank)
		if oneOf(value[:end], "basic", "bearer", "token", "digest", "negotiate", "bot", "apikey") {
			rest := value[skip(value, end, blank):]
			return !placeholder(rest) && !oneOf(rest[:skipUntil(rest, 0, blank)], "auth", "authentication", "is", "or", "and")
		}
		if end < len(value) && only(value[:end], letter) { // a scheme of the server's own
			value = value[skip(value, end, blank):]
		}
		return !hasPrefix(value, "0x") && role{r.label, generated}.fits(value)
	case digits:
		errorCode := r.label == cardNumber && len(value) > 4 && len(value) < 12 // too long for a CVV, and too short for a card
		return len(value) >= 3 && only(value, digit|joiner|blank) && !errorCode
	}
	return !isPath(value) || r.label == password && !hasPrefix(value, "/home/") && !hasPrefix(value, "/run/")
}

// looksChosen recognises a password as people make one up: words, a number, and perhaps a symbol.
func (r role) looksChosen(value []byte) bool {
	value = bytes.TrimRight(value, "!#$*")
	number := skipBack(value, len(value), digit, window)
	return r.label == password && len(value)-number >= 2 && only(value[:number], letter|joiner)
}

// isOpaque recognises a token that no hash in hex, id or identifier resembles.
func isOpaque(value []byte) bool {
	token := value[:skip(value, 0, urlSafe|base64ed)]
	digits, capitals := changes(token)
	mixed := digits > 0 && has(token, upper) && has(token, lower) && (digits+capitals)*4 >= len(token)
	return len(token) >= 20 && mixed && !only(token, hex|joiner) && !hasPrefix(token, "0x")
}

// isAddress recognises a token on a blockchain, which is public: Ethereum's form, or Solana's 32 bytes in base58.
func isAddress(value []byte) bool {
	base58 := only(value, alnum) && !bytes.ContainsAny(value, "0OIl")
	_, number, _ := bytes.Cut(value, []byte("0x"))
	return len(number) == 40 && only(number, hex) || base58 && (len(value) == 44 && value[0] <= 'J' || hasPrefix(value, "So1111"))
}

// isWords recognises an identifier: most of it lies in runs of small letters, as little of a generated token does.
func isWords(value []byte) bool {
	inWords, vowels := 0, 0
	for i := 0; i < len(value); i++ {
		start := i
		i = skip(value, i, lower)
		if run := value[start:i]; len(run) >= 3 && !only(run, hex) {
			inWords += len(run) + 1
		}
	}
	for _, c := range value {
		if among(c|0x20, "aeiou") {
			vowels++
		}
	}
	digits, _ := changes(value)
	return inWords*4 >= len(value)*3 && vowels*4 >= len(value) && digits <= 2 && len(value) >= 16
}

// isSetting recognises a version, an address or a message, which a telling name is often given too.
func isSetting(value []byte) bool {
	version := bytes.TrimLeft(value, "^~<>=v ")
	if number := version[:skip(version, 0, digit|dot)]; has(number, dot) && has(number, digit) && among(at(version, len(number)), "\n- x") {
		return true
	}
	if hasPrefix(value, "https://") || hasPrefix(value, "http://") || hasPrefix(value, "arn:") || hasPrefix(value, "urn:") {
		return true
	}
	translated := bytes.ContainsFunc(value, func(r rune) bool { return r > '~' }) && !is(value[0], lower) && !has(value, digit)
	if translated || hasPrefix(value, `\u`) ||
		oneOf(value, "passwort", "wachtwoord", "senha", "parola", "salasana", "heslo", "passord", "adgangskode") {
		return true
	}
	if !has(value, blank) {
		return value[0] == '/' && only(value, lower|joiner|dot|base64ed)
	}
	sentence := is(value[0], upper) && is(at(value, 1), lower|blank) || value[0] >= 0x80 || among(value[len(value)-1], ".?:")
	return mentions(value, "password", "token") && !has(value, digit) && !oneOf(value[:skipUntil(value, 0, blank)], "token", "bearer") ||
		sentence && !has(value, digit) && !oneOf(value[:skipUntil(value, 0, blank)], "basic", "bearer", "token", "digest", "bot")
}

func isPath(value []byte) bool {
	return hasPrefix(value, "./") || hasPrefix(value, "~/") || at(value, 0) == '/' && bytes.Count(value, []byte("/")) > 1 && !random(value)
}

// placeholder recognises what stands where a secret would: $VAR, <token>, ****, or our own mark.
func placeholder(value []byte) bool {
	if len(bytes.Trim(value, "*xX.-… \t")) == 0 || hasPrefix(value, "[REDACTED") {
		return true
	}
	if hasPrefix(value, "${") || hasPrefix(value, "$(") || hasPrefix(value, "{{") || hasPrefix(value, "#{") || hasPrefix(value, "<%") {
		return true
	}
	switch first, last := value[0], value[len(value)-1]; {
	case first == '$':
		return only(value[1:], upper|digit|joiner) || only(value[1:], letter|joiner)
	case first == '<' && last == '>', first == '{' && last == '}', first == '[' && last == ']',
		first == '%' && (len(value) == 2 || last == '%'):
		return true
	}
	// An abbreviation, a template, a pattern or a manual's stand-in.
	if bytes.Contains(value, []byte("...")) || bytes.Contains(value, []byte("${")) || hasPrefix(value, `\w`) ||
		bytes.HasSuffix(value, []byte("_VALUE")) || bytes.HasSuffix(value, []byte("_HERE")) {
		return true
	}
	if value[0] == '<' && at(value, skip(value, 1, lower|joiner)) == '>' || bytes.HasSuffix(value, []byte("placeholder")) {
		return true
	}
	// The name of a variable that holds it, or an instruction.
	if only(value, upper|joiner) && has(value, joiner) && (roleOf(value, All).label != "" || bytes.Count(value, []byte("_")) > 1) {
		return true
	}
	return equalFold(clip(value, 0, 4), "your") && only(value, letter|joiner|blank) ||
		oneOf(value, "null", "nil", "none", "true", "false", "undefined", "string", "str", "required", "optional", "redacted", "token",
			"yes", "no")
}
