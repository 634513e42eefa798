package redact

import "bytes"

// A role is what a name says about the value that it is given.
type role struct {
	label label
	needs evidence
}

// evidence is what a value must show before its name is believed.
type evidence uint8

const (
	anything  evidence = iota
	unbroken           // eight or more bytes without a space
	generated          // long and random, since the name has harmless uses too
	opaque             // unmistakably generated, since the name is weak or only nearby
	longHex
	scheme // an HTTP credential, such as "Basic …"
	digits
)

const longestName = 64

// endings are tried in order on a name's letters, in lower case. An empty role marks a harmless name.
var endings = [...]struct {
	ending string
	role   role
}{
	{"password", role{password, anything}}, {"passwords", role{password, unbroken}}, {"passwd", role{password, anything}},
	{"passphrase", role{password, anything}}, {"dbpass", role{password, anything}}, {"pwd", role{password, anything}},
	{"mnemonic", role{seedPhrase, generated}}, {"seedphrase", role{seedPhrase, anything}}, {"recoveryphrase", role{seedPhrase, anything}},
	{"privatekey", role{privateKey, unbroken}}, {"privkey", role{privateKey, unbroken}}, {"privatekeyhex", role{privateKey, unbroken}},
	{"secretaccesskey", role{awsKey, unbroken}}, {"apikey", role{apiKey, anything}}, {"apikeys", role{apiKey, unbroken}},
	{"secretkey", role{secret, anything}}, {"secretkeybase", role{secret, unbroken}}, {"secret", role{secret, anything}},
	{"accesskey", role{apiKey, unbroken}}, {"accountkey", role{apiKey, generated}}, {"signingkey", role{secret, generated}},
	{"encryptionkey", role{secret, generated}}, {"masterkey", role{secret, generated}}, {"clientkeydata", role{privateKey, generated}},
	{"pagetoken", role{}}, {"nexttoken", role{}}, {"continuationtoken", role{}}, {"paginationtoken", role{}},
	{"progresstoken", role{}}, {"synctoken", role{}}, {"idempotencytoken", role{}},
	{"accesstoken", role{secret, anything}}, {"refreshtoken", role{secret, anything}}, {"authtoken", role{secret, anything}},
	{"apitoken", role{secret, anything}}, {"sessiontoken", role{secret, anything}}, {"token", role{secret, generated}},
	{"credential", role{secret, generated}}, {"credentials", role{secret, generated}}, {"cookie", role{secret, generated}},
	{"authorization", role{bearerToken, scheme}},
	{"ssn", role{ssn, digits}}, {"socialsecuritynumber", role{ssn, digits}},
	{"cardnumber", role{cardNumber, digits}}, {"creditcard", role{cardNumber, digits}},
	{"cvv", role{cardNumber, digits}}, {"cvc", role{cardNumber, digits}},
}

// roleOf reads a name in any style: api_key, X-Api-Key, apiKey.
func roleOf(name []byte, mode Mode) role {
	var buf [longestName]byte
	letters := buf[:0]
	for _, c := range name[max(0, len(name)-longestName):] {
		if is(c, letter) {
			letters = append(letters, c|0x20)
		} else if !is(c, digit|joiner|dot|blank) {
			letters = letters[:0]
		}
	}
	if len(letters) < 3 || string(name) == "PWD" || string(name) == "OLDPWD" {
		return role{}
	}
	if bytes.HasSuffix(name, []byte("_PASS")) {
		return role{password, anything}
	}
	if string(letters) == "auth" || string(letters) == "pass" {
		return role{secret, opaque}
	}
	for i := range endings {
		e := &endings[i]
		if n := len(letters) - len(e.ending); n >= 0 && letters[n] == e.ending[0] && string(letters[n:]) == e.ending {
			if e.role.needs == digits && mode != All {
				break
			}
			return e.role
		}
	}
	if bytes.HasSuffix(name, []byte("_KEY")) && !bytes.Contains(name, []byte("PUB")) && !bytes.HasSuffix(name, []byte("SITE_KEY")) {
		return role{apiKey, opaque}
	}
	return role{}
}

// fits reports whether a value, or its first window, is a secret under this name.
func (r role) fits(value []byte) bool {
	if r.label == "" || placeholder(value) {
		return false
	}
	switch r.needs {
	case unbroken:
		typeName := r.label == privateKey && len(value) < 40 && only(value, letter|joiner)
		return len(value) >= 8 && !has(value, space) && !isPath(value) && !typeName
	case opaque:
		return isOpaque(bytes.TrimPrefix(value, []byte("base64:")))
	case generated:
		address := len(value) == 42 && hasPrefix(value, "0x") // a token on a blockchain is public
		word := value[:skipUntil(value, 0, space)]
		return len(word) >= 12 && (random(word) || len(word) >= 20 && only(word, alnum)) && !address && !isPath(value)
	case longHex:
		return skip(value, 0, hex) >= 32
	case scheme:
		end := skipUntil(value, 0, blank)
		if oneOf(value[:end], "basic", "bearer", "token", "digest", "negotiate", "bot", "apikey") {
			rest := value[skip(value, end, blank):]
			return !placeholder(rest) && !oneOf(rest[:skipUntil(rest, 0, blank)], "auth", "authentication", "is", "or", "and")
		}
		return role{r.label, generated}.fits(value)
	case digits:
		return len(value) >= 3 && only(value, digit|joiner|blank)
	}
	return !isPath(value) || r.label == password && !hasPrefix(value, "/home/") && !hasPrefix(value, "/run/")
}

// isOpaque recognises a token that no hash in hex, id or identifier resembles.
func isOpaque(value []byte) bool {
	token := value[:skip(value, 0, urlSafe|base64ed)]
	digits, capitals := changes(token)
	mixed := digits > 0 && has(token, upper) && has(token, lower) && (digits+capitals)*4 >= len(token)
	return len(token) >= 20 && mixed && !only(token, hex|joiner) && !hasPrefix(token, "0x")
}

func isPath(value []byte) bool {
	return hasPrefix(value, "./") || hasPrefix(value, "~/") || at(value, 0) == '/' && bytes.Count(value, []byte("/")) > 1 && !random(value)
}

// placeholder recognises what stands where a secret would: $VAR, <token>, ****, or our own mark.
func placeholder(value []byte) bool {
	if len(bytes.Trim(value, "*xX.-… \t")) == 0 || hasPrefix(value, marker) {
		return true
	}
	if hasPrefix(value, "${") || hasPrefix(value, "$(") || hasPrefix(value, "{{") {
		return true
	}
	switch first, last := value[0], value[len(value)-1]; {
	case first == '$':
		return only(value[1:], upper|digit|joiner) || only(value[1:], letter|joiner)
	case first == '<' && last == '>', first == '{' && last == '}', first == '%' && (len(value) == 2 || last == '%'):
		return true
	}
	if only(value, upper|joiner) && has(value, joiner) && roleOf(value, All).label != "" { // the name of a variable that holds it
		return true
	}
	return equalFold(clip(value, 0, 4), "your") && only(value, letter|joiner|blank) ||
		oneOf(value, "null", "nil", "none", "true", "false", "undefined", "string", "str", "required", "optional", "redacted", "token")
}
