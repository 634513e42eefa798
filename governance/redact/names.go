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
	typed              // eight or more with a letter and a digit, or random, since words and identifiers are likely here
	generated          // long and random, since the name has harmless uses too
	opaque             // unmistakably generated, since the name is weak or only nearby
	longHex
	keyLike // opaque or longHex
	jwkPart
	scheme // an HTTP credential, such as "Basic …"
	digits
	handle // no value is a secret: it must go back to the server as it came
)

// atLeast gives the role for a place where a name is less telling than usual.
func (r role) atLeast(needs evidence) role {
	r.needs = max(r.needs, needs)
	return r
}

const longestName = 64

// mayEndName cheaply rules out nearly all words as the last of a telling name.
func mayEndName(word []byte) bool {
	if len(word) < 3 {
		return false
	}
	n := len(word)
	switch string([]byte{word[n-3] | 0x20, word[n-2] | 0x20, word[n-1] | 0x20}) {
	case "ord", "swd", "pwd", "ase", "ass", "key", "ret", "ken", "uth", "ion", "alt", "ssn", "cvv", "tpw", "dpw":
		return true
	}
	return false
}

var handed = role{needs: handle}

// endings are tried in order on a name's letters, in lower case. An empty role marks a harmless name.
var endings = [...]struct {
	ending string
	role   role
}{
	{"password", role{password, anything}}, {"passwords", role{password, unbroken}}, {"passwd", role{password, anything}},
	{"passphrase", role{password, anything}}, {"dbpass", role{password, anything}}, {"pwd", role{password, anything}},
	{"storepass", role{password, anything}}, {"keypass", role{password, anything}},
	{"rootpw", role{password, typed}}, {"bindpw", role{password, typed}},
	{"mnemonic", role{seedPhrase, generated}}, {"seedphrase", role{seedPhrase, anything}}, {"recoveryphrase", role{seedPhrase, anything}},
	{"privatekey", role{privateKey, unbroken}}, {"privkey", role{privateKey, unbroken}}, {"privatekeyhex", role{privateKey, unbroken}},
	{"secretaccesskey", role{awsKey, unbroken}}, {"apikey", role{apiKey, anything}}, {"apikeys", role{apiKey, unbroken}},
	{"secretkey", role{secret, anything}}, {"secretkeybase", role{secret, unbroken}}, {"secret", role{secret, anything}},
	{"accesskey", role{apiKey, unbroken}}, {"accountkey", role{apiKey, generated}}, {"signingkey", role{secret, generated}},
	{"encryptionkey", role{secret, generated}}, {"masterkey", role{secret, generated}}, {"clientkeydata", role{privateKey, generated}},
	{"requirepass", role{password, anything}}, {"masterauth", role{password, anything}}, {"psk", role{password, typed}},
	{"presharedkey", role{secret, typed}}, {"secretstring", role{secret, typed}}, {"licensekey", role{apiKey, generated}},
	{"subscriptionkey", role{apiKey, generated}}, {"authkey", role{secret, generated}}, {"unsealkey", role{secret, generated}},
	{"deployerkey", role{privateKey, keyLike}}, {"walletkey", role{privateKey, keyLike}}, {"signerkey", role{privateKey, keyLike}},
	{"recoveryseed", role{privateKey, keyLike}}, {"walletseed", role{privateKey, keyLike}},
	{"validationkey", role{secret, keyLike}}, {"decryptionkey", role{secret, keyLike}}, {"hmackey", role{secret, keyLike}},
	{"jwtkey", role{secret, keyLike}}, {"appkey", role{apiKey, keyLike}}, {"appkeys", role{apiKey, keyLike}},
	{"adminkey", role{apiKey, keyLike}}, {"servicekey", role{apiKey, keyLike}}, {"routingkey", role{apiKey, keyLike}},
	{"integrationkey", role{apiKey, keyLike}}, {"writekey", role{apiKey, keyLike}}, {"pepper", role{secret, keyLike}},
	{"authtok", role{password, typed}}, {"dockerconfigjson", role{secret, opaque}},
	{"phpsessid", role{secret, generated}}, {"jsessionid", role{secret, generated}},
	{"pagetoken", handed}, {"nexttoken", handed}, {"continuationtoken", handed}, {"paginationtoken", handed}, {"progresstoken", handed},
	{"synctoken", handed}, {"idempotencytoken", handed}, {"cursortoken", handed}, {"resumetoken", handed}, {"cursor", handed},
	{"handle", handed}, {"publickeytoken", role{}},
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
	if len(letters) < 2 || string(name) == "PWD" || string(name) == "OLDPWD" {
		return role{}
	}
	if string(letters) == "auth" {
		return role{secret, opaque}
	}
	if last := lastWord(name); len(last) < len(name) && isQualifier(last) {
		return roleOf(bytes.TrimRight(name[max(0, len(name)-longestName):len(name)-len(last)], "_-. "), mode)
	}
	for i := range endings {
		e := &endings[i]
		if n := len(letters) - len(e.ending); n >= 0 && letters[n] == e.ending[0] && string(letters[n:]) == e.ending {
			if e.role.needs == digits && mode != All {
				break
			}
			if e.role.label != "" && describes(name) {
				return e.role.atLeast(generated)
			}
			return e.role
		}
	}
	return shortRole(name)
}

// shortRole reads a name whose last word is too short or common to count as a mere ending.
func shortRole(name []byte) role {
	last := lastWord(name)
	variable := len(last) < len(name) && !has(name, lower)
	switch {
	case variable && oneOf(last, "pass", "pw") && !describes(name):
		return role{password, anything}
	case oneOf(last, "pass", "pw") && string(name) != "PASS": // a test's verdict
		return role{password, typed}
	case variable && leadsWithSecret(name):
		return role{secret, opaque}
	case !variable && string(name) != "PK", !oneOf(last, "key", "pk", "pat", "salt", "seed"):
		return role{}
	case mentions(name, "pub", "site", "gpg", "cache", "hash", "idempotency", "partition", "slot"):
		return role{}
	}
	return role{apiKey, keyLike}
}

// leadsWithSecret recognises a variable whose telling word comes first, as in TOKEN_GITLAB.
func leadsWithSecret(name []byte) bool {
	leads := hasPrefix(name, "PASSWORD_") || hasPrefix(name, "SECRET_") || hasPrefix(name, "TOKEN_") || hasPrefix(name, "API_KEY_")
	ownRule := oneOf(lastWord(name), "key", "pk", "pat", "salt", "seed")
	public := oneOf(lastWord(name), "id", "address", "mint", "account", "program", "hash", "name", "url", "path", "file", "chars", "algorithm")
	return leads && !ownRule && !public
}

// lastWord gives the end of a name from its last separator or capital.
func lastWord(name []byte) []byte {
	start := skipBack(name, len(name), lower, longestName)
	if start == len(name) {
		return name[skipBack(name, start, upper|digit, longestName):]
	}
	return name[skipBack(name, start, upper, 1):]
}

// isQualifier recognises a word after which a name means what it did, as in DB_PASSWORD_PROD.
func isQualifier(word []byte) bool {
	stage := oneOf(word, "prod", "production", "dev", "staging", "live", "old", "new")
	version := len(word) == 2 && word[0] == 'V' && is(word[1], digit)
	return stage || version || equalFold(word, "hex") || string(word) == "B64" || string(word) == "BASE64"
}

// describes recognises the name of an action, a message or a switch: resetPassword, has_secret.
func describes(name []byte) bool {
	end := skip(name, min(1, len(name)), lower)
	if end <= 1 {
		end = skip(name, 0, upper)
	}
	return end < len(name) && oneOf(name[:end], "forgot", "reset", "change", "show", "hide", "has", "is", "use", "enable", "allow",
		"require", "requires", "needs", "verify", "validate", "check", "invalid", "missing", "wrong", "incorrect", "bad", "enter",
		"get", "set", "update", "create", "delete", "generate", "no", "err", "error", "on", "ask", "prompt", "skip",
		"msg", "submit") &&
		!equalFold(name, "requirepass")
}
