package redact

import (
	"bytes"
	"strings"
)

// key looks for an issuer's key at i, where a word runs to wordEnd.
func (s *scanner) key(i, wordEnd int) span {
	text := s.text
	if after := at(text, wordEnd); wordEnd-i < 20 && !is(after, joiner|dot) && !among(after, "+/~:") {
		return span{}
	}
	for _, shape := range keyShapes()[text[i]] {
		if at(text, i+1) != shape.prefix[1] || !hasPrefix(text[i:], shape.prefix) {
			continue
		}
		body := i + len(shape.prefix)
		if !shape.fits(text[body:skip(near(text, body), body, shape.body)]) || inEncoding(text, i) {
			continue
		}
		if shape.label == awsKey && shape.least == 16 { // an id, which is short enough to turn up in any encoding
			if skip(near(text, body), body, alnum) != body+shape.least {
				continue
			}
			s.awsID = 2
		}
		end := skip(text, body, shape.body)
		if text[body-1] == '/' {
			i = body
		}
		return span{i, skipBack(text, end, dot, 3), shape.label}
	}
	if found := s.numberedKey(i, wordEnd); found.label != "" {
		return found
	}
	return s.genericKey(i, wordEnd)
}

// fits tells a key's body from a placeholder, and from a name made of words.
func (shape keyShape) fits(body []byte) bool {
	if len(body) < shape.least || bytes.Count(body, body[:1]) == len(body) {
		return false
	}
	if strings.HasPrefix(shape.prefix, "hv") && len(body) < 50 { // Vault's short tokens start as names in its Go package do
		return isScrambled(body)
	}
	return !has(body, joiner|dot) || random(body) || shape.label == privateKey
}

// numberedKey looks for the keys that open with an account's id, and not with a prefix.
func (s *scanner) numberedKey(i, wordEnd int) span {
	text, word := s.text, s.text[i:wordEnd]
	var body class
	var size int
	switch after := at(text, wordEnd); {
	case after == ':' && hasPrefix(text[wordEnd:], ":AA") && len(word) >= 8 && only(word[3:], digit): // Telegram's
		body, size = urlSafe, 35
	case after == '.' && len(word) == 17 && hasPrefix(word, "pat"): // Airtable's
		body, size = hex, 64
	case after == '-' && string(word) == "A3": // 1Password's
		body, size = upper|digit|joiner, 37
	default:
		return span{}
	}
	if end := skip(near(text, wordEnd), wordEnd+1, body); end-wordEnd-1 == size {
		return span{i, end, apiKey}
	}
	return span{}
}

// azureSecret looks for a client secret of Microsoft Entra's, whose sixth byte is the tilde at i.
func (s *scanner) azureSecret(i int) span {
	text, end := s.text, i
	for end < i+window && (is(at(text, end), urlSafe|dot) || at(text, end) == '~') && at(text, i-1) == 'Q' {
		end++
	}
	if i < 5 || has(text[i-5:i], space|quote) || !is(text[i-2], digit) || end-i < 32 || end-i > 36 || is(at(text, i-6), alnum) {
		return span{}
	}
	return span{i - 5, end, apiKey}
}

// inEncoding reports whether i is well into a run of base64, where any prefix turns up by chance.
func inEncoding(text []byte, i int) bool {
	if before := at(text, i-1); before == '+' || before == '/' {
		return i-skipBack(text, i, alnum|base64ed, 64) == 64
	}
	return is(at(text, i-1), joiner) && isOpaque(text[skipBack(text, i, urlSafe, 128):i])
}

// genericKey looks for a word such as sk or token with random text joined to it.
func (s *scanner) genericKey(i, wordEnd int) span {
	text, body, set := s.text, -1, alnum
	switch word, joined := text[i:wordEnd], is(at(text, wordEnd), joiner); {
	case joined && equalFold(word, "sk"):
		body, set = wordEnd+1, urlSafe
	case joined && oneOf(word, "pk", "api", "key", "token", "secret"):
		body = wordEnd + 1
	case !is(at(text, i-1), base64ed) && !is(at(text, wordEnd), base64ed): // not a stretch of some encoded file
		for _, prefix := range [...]string{"api", "key", "token", "secret"} {
			if hasPrefix(word, prefix) {
				body = i + len(prefix)
			}
		}
	}
	if body < 0 || s.inHandle(i) || inEncoding(text, i) {
		return span{}
	}
	start := text[body:skip(near(text, body), body, set)]
	// Behind a separator, one unbroken run with a digit is evidence enough.
	if len(start) < 20 || isWords(start) || !random(start) && (body < wordEnd || !only(start, alnum) || !has(start, digit)) {
		return span{}
	}
	return span{i, skip(text, body, set), apiKey}
}

func (s *scanner) bearer(i, wordEnd int) span {
	text := s.text
	body := skip(text, wordEnd, blank)
	end := body
	for end < len(text) && (is(text[end], urlSafe|dot|base64ed) || text[end] == '~') {
		end++
	}
	end = skipBack(text, end, dot, end-body)
	token := text[body:end]
	if body == wordEnd || len(token) < 6 || !has(token, digit) && (len(token) < 16 || !dense(token)) {
		return span{} // "bearer of bad news", "Bearer authentication"
	}
	return span{i, end, bearerToken}
}

func (s *scanner) jwt(i int) span {
	if i < s.jwtFrom {
		return span{}
	}
	text := s.text
	s.jwtFrom = skip(text, i, urlSafe)
	end, parts := s.jwtFrom, 1
	// An encrypted token has five parts, of which the second may be empty.
	for parts < 5 && at(text, end) == '.' && (is(at(text, end+1), urlSafe) || parts == 1) {
		next := skip(text, end+1, urlSafe)
		if parts >= 3 && next-end <= 10 {
			break
		}
		end, parts = next, parts+1
	}
	// chit's own tokens are a payload and an Ed25519 signature.
	own := parts == 2 && end-s.jwtFrom == len(".")+86
	cut := end-i >= 40 && is(at(text, end), newline) && hasPrefix(text[i:], "eyJhbGci")
	if own || cut {
		return span{i, end, jwt}
	}
	if parts < 3 || s.jwtFrom-i < 13 || end-s.jwtFrom < 12 {
		return span{}
	}
	return span{i, end, jwt}
}

// url looks for scheme://user:password@host around the colon at i.
func (s *scanner) url(i int) span {
	text := s.text
	start := skipBack(text, i, alnum, 32)
	if at(text, start-1) == '+' { // mongodb+srv
		start = skipBack(text, start-1, alnum, 32)
	}
	web := oneOf(text[start:i], "http", "https", "ws", "wss", "file")
	colon, host := -1, -1
	for j := i + 3; j < len(text) && j < i+8*window && !is(text[j], space) && text[j] != '"' && !hasPrefix(text[j:], "://"); j++ {
		c := text[j]
		// People leave these three unescaped in a database's password.
		if (c == '/' || c == '?' || c == '#') && (web || colon < 0 || host >= 0 || only(text[colon+1:j], digit)) {
			break
		}
		switch {
		case c == ':' && colon < 0:
			colon = j
		case c == '@' && colon >= 0:
			host = j
		case c == '@' && web && j < i+window && isOpaque(text[i+3:j]): // a token in the user's place
			colon, host = i+2, j
		}
	}
	if host < 0 || start == i || placeholder(text[colon+1:host]) {
		return span{}
	}
	if oneOf(text[i+3:max(i+3, colon)], "user", "username") && oneOf(text[colon+1:host], "pass", "password") { // a manual's
		return span{}
	}
	end := skipUntil(text, host, space|quote)
	for end > host+1 && bytes.IndexByte([]byte(`\.,;)>`), text[end-1]) >= 0 {
		end--
	}
	return span{start, end, connectionString}
}
