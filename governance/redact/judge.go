package redact

import "bytes"

// credentialHints are those that speak of the secret itself, and not of where one may stand.
const credentialHints = keyHint | signInHint | passwordHint

// judge gives the label of an argument that these hints make a secret.
func (h hints) judge(a argument) label {
	value := a.value()
	look := lookOf(value)
	announced := h.heading && h.last&passwordHint != 0 && a.isAlone()
	if announced && (look != plainLook || len(value) >= 16 && only(value, hex) && random(value)) {
		return password
	}
	if look == plainLook {
		return ""
	}
	place := a.place()
	if place == inCode || place == afterColon && look == encodedLook || a.isSaidToBePublic() {
		return ""
	}
	holds := h.at(a, place, look)
	if holds&^keyHint != 0 && (a.followsFlag() || look != encodedLook && a.followsUser()) {
		return password
	}
	amongWords := place == bare && !a.isAlone()
	switch {
	case amongWords && !a.followsHint(holds, look), a.isReference(amongWords):
		return ""
	case holds&passwordHint != 0:
		return password
	case holds&signInHint != 0 && (place != literal || !only(value, lower|digit)): // as many a name is
		return secret
	case holds&keyHint != 0 && (amongWords || isEncodedKey(value)) && !a.isPublicKey():
		return secret
	}
	return ""
}

// at gives the hints that count for an argument in its place.
func (h hints) at(a argument, p place, l look) hint {
	switch {
	case p == named:
		return h.ofNamed(a)
	case p == afterColon:
		return (h.here | h.above) &^ keyHint
	case p == literal:
		return h.here | h.above&passwordHint
	case !a.isAlone() || l == chosenLook || !has(a.value(), digit):
		return h.here
	case h.heading:
		return h.here | h.last&credentialHints
	case l == scrambledLook:
		return h.here | h.last&passwordHint
	}
	return h.here
}

// ofNamed gives the hints for a value with a name of its own, which mostly decides.
func (h hints) ofNamed(a argument) hint {
	const longestKey = 64 // a longer one is likely public
	name, inSentence := a.name()
	last, own := lastWord(name), hintOf(name)&credentialHints
	switch {
	case isPublicName(last):
		return 0
	case oneOf(name, "value", "default", "text", "as"):
		return h.here&keyHint | (h.here|h.above)&passwordHint
	case inSentence:
		return h.here & credentialHints
	case oneOf(name, "key", "keys") && len(a.value()) <= longestKey: // of a map, unless something else says so
		return h.above & (signInHint | keyHint)
	case oneOf(last, "key", "keys", "token"), hintOf(last) == 0 && own == keyHint: // its role has been tried, and it may be public
		return own &^ keyHint
	case h.heading && h.last&passwordHint != 0, len(name) == 0:
		return own | (h.last|h.here)&passwordHint
	}
	return own
}

// isPublicName recognises the last word of a name whose value may look random, and is no secret.
func isPublicName(word []byte) bool {
	if bytes.EqualFold(clip(word, 0, 3), []byte("sha")) {
		return true
	}
	return oneOf(word, "id", "ids", "uid", "sid", "kid", "name", "user", "username", "login", "account", "host", "database",
		"file", "path", "sock", "dir", "url", "uri", "arn", "address", "hash", "digest", "fingerprint", "checksum", "integrity",
		"nonce", "iv", "state", "challenge", "type", "ref", "version", "commit", "cursor", "mint", "program", "algorithm")
}
