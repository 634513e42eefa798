package redact

import (
	"bytes"
	"slices"
)

const (
	shortestHex = 32
	// commitDigits is the size of a commit's id and of a PGP fingerprint, which follow all kinds of words.
	commitDigits = 40
	// clauseReach is how far before a value its name may stand.
	clauseReach = 100
)

// A clause is the words that run up to a value or on from it, with no punctuation among them.
type clause [][]byte

// calledSecret looks for hex digits at text[i:end] that their sentence calls a secret. A hint would not do, since they look like any hash.
func (s *scanner) calledSecret(i, end int) span {
	text := s.text
	if s.mode == Messages || s.inHandle(i) || !only(text[i:end], hex) {
		return span{}
	}
	opening := skipBack(text, i, quote, 1)
	before := len(bytes.TrimSuffix(text[:opening], []byte(`\`)))
	after := end + len(openingAt(text, end))
	goesOn := !is(at(text, after), space|quote) && is(at(text, after+1), alnum)
	if !is(at(text, before-1), space|quote) || goesOn {
		return span{}
	}
	commitSized := end-i == commitDigits
	found := labelAfter(text, after)
	if found == "" && s.hints.here&credentialHints != 0 {
		found = labelBefore(text[s.line:max(s.line, before)], commitSized)
	}
	if found == "" || !random(text[i:end]) {
		return span{}
	}
	return span{i, end, found}
}

// labelAfter reads "is your API key" or "as the token" at i.
func labelAfter(text []byte, i int) label {
	if !hasPrefix(text[i:], " is ") && !hasPrefix(text[i:], " as ") {
		return ""
	}
	rest := clip(text, i+len(" is "), clauseReach)
	rest = rest[:skip(rest, 0, urlSafe|blank)]
	words := clause(bytes.Fields(rest))
	if n := slices.IndexFunc(words, opensPurpose); n >= 0 {
		words = words[:n]
	}
	if len(words) == 0 || len(words) > 4 || !isDeterminer(words[0]) || speaksOfPublic(rest) {
		return ""
	}
	return words.label()
}

// labelBefore reads "the token is", "with API key" or "the key for staging:" at the end of a line.
func labelBefore(line []byte, commitSized bool) label {
	line, linked := bytes.CutSuffix(bytes.TrimRight(line, " \t"), []byte(":"))
	start := skipBack(line, len(line), urlSafe|blank, clauseReach)
	if speaksOfPublic(line[start:]) {
		return ""
	}
	if among(at(line, start-1), "/.") { // the end of a path or a package's name is no word of the sentence
		start = skip(line, start, urlSafe)
	}
	words := clause(bytes.Fields(line[start:]))
	if oneOf(words.fromEnd(0), "is", "was") {
		words, linked = words[:len(words)-1], true
	}
	if found := words.label(); found != "" && !words.isPossessor() && (!commitSized || linked || words.isIntroduced()) {
		return found
	}
	if !linked || commitSized || isPublicName(words.fromEnd(0)) {
		return ""
	}
	// Only a determiner tells the name of a thing from a commit's subject, or "the key" from all the kinds that are public.
	for n := len(words); n > 0; n-- {
		name := words[:n]
		if n < len(words) && !opensPurpose(words[n]) || !name.isIntroduced() || name.isPossessor() {
			continue
		}
		if equalFold(name.fromEnd(0), "key") && isDeterminer(name.fromEnd(1)) {
			return hexSecret
		}
		if found := name.label(); found != "" {
			return found
		}
	}
	return ""
}

// fromEnd gives the word that has n others after it, if there is one.
func (c clause) fromEnd(n int) []byte {
	if n >= len(c) {
		return nil
	}
	return c[len(c)-1-n]
}

// label gives the kind of secret that the last words name.
func (c clause) label() label {
	if !oneOf(lastWord(c.fromEnd(0)), "token", "key", "apikey", "secret", "password") {
		return ""
	}
	found := roleOf(bytes.Join(c[max(0, len(c)-3):], []byte(" ")), All).label
	if found == secret {
		return hexSecret
	}
	return found
}

// qualifiers gives the few words before the last.
func (c clause) qualifiers() clause { return c[max(0, len(c)-4):max(0, len(c)-1)] }

func (c clause) isIntroduced() bool { return slices.ContainsFunc(c.qualifiers(), isDeterminer) }

// isPossessor recognises a name that is not what the sentence is about, as in "the id of the token".
func (c clause) isPossessor() bool {
	return slices.ContainsFunc(c.qualifiers(), func(word []byte) bool { return oneOf(word, "of", "id") })
}

func isDeterminer(word []byte) bool { return oneOf(word, "the", "this", "your", "my", "our") }

func opensPurpose(word []byte) bool { return oneOf(word, "for", "to") }

// speaksOfPublic recognises talk of the hex digits that are no secret.
func speaksOfPublic(text []byte) bool {
	return mentions(text, "hash", "digest", "checksum", "sha1", "sha2", "sha-", "md5", "fingerprint", "thumbprint", "commit",
		"public", "cache", "gpg", "pgp", "signing key")
}
