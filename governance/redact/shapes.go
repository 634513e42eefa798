package redact

import "bytes"

// A keyShape is how one issuer's keys look.
type keyShape struct {
	prefix string
	body   class
	least  int // bytes after the prefix
	label  label
}

// keyShapes is indexed by a prefix's first byte.
var keyShapes = [128][]keyShape{
	'A': {
		{"AKIA", upper | digit, 16, awsKey}, {"ASIA", upper | digit, 16, awsKey}, {"AIza", urlSafe, 35, apiKey},
		{"AGE-SECRET-KEY-", upper | digit | joiner, 50, privateKey}, {"ATATT3", urlSafe | base64ed, 40, apiKey},
	},
	'G': {{"GOCSPX-", urlSafe, 24, apiKey}},
	'S': {{"SG.", urlSafe | dot, 60, apiKey}},
	'd': {{"dop_v1_", hex, 64, apiKey}, {"dckr_pat_", urlSafe, 24, apiKey}, {"dapi", hex, 32, apiKey}},
	'g': {
		{"ghp_", alnum, 30, apiKey}, {"gho_", alnum, 30, apiKey}, {"ghu_", alnum, 30, apiKey}, {"ghs_", alnum, 30, apiKey},
		{"ghr_", alnum, 30, apiKey}, {"github_pat_", urlSafe, 30, apiKey}, {"glpat-", urlSafe, 20, apiKey}, {"gsk_", alnum, 40, apiKey},
	},
	'h': {{"hf_", alnum, 30, apiKey}, {"hvs.", urlSafe, 60, apiKey}, {"hooks.slack.com/services/", alnum | base64ed, 40, apiKey}},
	'l': {{"lin_api_", alnum, 40, apiKey}},
	'n': {{"npm_", alnum, 36, apiKey}, {"nsec1", lower | digit, 58, privateKey}, {"ntn_", alnum, 40, apiKey}},
	'p': {{"pypi-AgE", urlSafe, 50, apiKey}, {"pplx-", alnum, 40, apiKey}},
	'r': {{"rk_live_", alnum, 16, apiKey}, {"rk_test_", alnum, 16, apiKey}},
	's': {
		{"sk-ant-", urlSafe, 16, apiKey}, {"sk-proj-", urlSafe, 16, apiKey}, {"sk_live_", alnum, 16, apiKey},
		{"sk_test_", alnum, 16, apiKey}, {"shpat_", hex, 32, apiKey}, {"shpss_", hex, 32, apiKey},
	},
	'w': {{"whsec_", alnum | base64ed, 24, apiKey}},
	'x': {
		{"xoxb-", urlSafe, 20, apiKey}, {"xoxp-", urlSafe, 20, apiKey}, {"xoxa-", urlSafe, 20, apiKey}, {"xoxr-", urlSafe, 20, apiKey},
		{"xoxs-", urlSafe, 20, apiKey}, {"xapp-", urlSafe, 20, apiKey}, {"xai-", alnum, 40, apiKey}, {"xprv", alnum, 100, privateKey},
	},
	'y': {{"ya29.", urlSafe | dot, 30, apiKey}},
}

// key looks for an issuer's key at i, where a word runs to wordEnd.
func (s *scanner) key(i, wordEnd int) span {
	text := s.text
	if wordEnd-i < 20 && !is(at(text, wordEnd), joiner|dot) {
		return span{}
	}
	for _, shape := range keyShapes[text[i]] {
		if !hasPrefix(text[i:], shape.prefix) {
			continue
		}
		if inEncoding(text, i) {
			return span{}
		}
		body := i + len(shape.prefix)
		if end := skip(text, body, shape.body); end-body >= shape.least {
			return span{i, end, shape.label}
		}
	}
	return s.genericKey(i, wordEnd)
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
	if body < 0 || inEncoding(text, i) {
		return span{}
	}
	start := text[body:skip(near(text, body), body, set)]
	// Behind a separator, one unbroken run with a digit is evidence enough.
	if len(start) < 20 || !random(start) && (body < wordEnd || !only(start, alnum) || !has(start, digit)) {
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
	if body == wordEnd || len(token) < 6 || !has(token, digit) && (len(token) < 16 || placeholder(token)) {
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
	if parts < 3 || s.jwtFrom-i < 13 || end-s.jwtFrom < 12 {
		return span{}
	}
	return span{i, end, jwt}
}

const (
	dashes = "-----"
	// maxPEM is more than a 16,384-bit RSA key takes.
	maxPEM = 16 << 10
)

func (s *scanner) pem(i int) span {
	text := s.text
	if !hasPrefix(text[i:], dashes+"BEGIN ") {
		return span{}
	}
	title, _, ok := bytes.Cut(clip(text, i+len(dashes), 64), []byte(dashes))
	if !ok || !bytes.Contains(title, []byte("PRIVATE KEY")) || has(title, newline) {
		return span{}
	}
	body := i + len(title) + 2*len(dashes)
	switch n := bytes.Index(clip(text, body, maxPEM), []byte(dashes)); {
	case n >= 0 && n < 40 && is(at(text, body), quote): // a program's constants for the two lines
		return span{}
	case n >= 0 && hasPrefix(text[body+n:], dashes+"END "):
		end := skip(text, body+n+len(dashes), alnum|blank)
		if hasPrefix(text[end:], dashes) {
			end += len(dashes)
		}
		return span{i, end, privateKey}
	case n < 0 && len(text)-body < maxPEM:
		s.unclosed = i
	}
	// A key that was cut short is still a key: take the lines of base64 that follow.
	end := body
	for {
		line := skip(text, end, space)
		for hasPrefix(text[line:], `\n`) || hasPrefix(text[line:], `\r`) {
			line += 2
		}
		next := skip(text, line, alnum|base64ed)
		if next-line < 16 {
			break
		}
		end = next
	}
	if end == body {
		return span{}
	}
	return span{i, end, privateKey}
}

// url looks for scheme://user:password@host around the colon at i.
func (s *scanner) url(i int) span {
	text := s.text
	if !hasPrefix(text[i:], "://") {
		return span{}
	}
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
	if host < 0 || placeholder(text[colon+1:host]) {
		return span{}
	}
	end := skipUntil(text, host, space|quote)
	for end > host+1 && bytes.IndexByte([]byte(`\.,;)>`), text[end-1]) >= 0 {
		end--
	}
	return span{start, end, connectionString}
}
