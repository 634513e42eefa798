package redact

import "bytes"

// previous gives the nth argument before this one, with its quotes and commas.
func (a argument) previous(n int) []byte {
	start, end := a.outer, a.outer
	for range n {
		end = skipBack(a.text, start, blank, longestName)
		for start = end; start > max(0, end-longestName) && !is(a.text[start-1], blank); {
			start--
		}
	}
	return a.text[start:end]
}

// isSaidToBePublic recognises what comes before an id, a digest, a resource's name or a paging token.
func (a argument) isSaidToBePublic() bool {
	before := a.previous(1)
	if at(a.text, a.outer-1) != ':' {
		return hasPrefix(before, "--") && (isPublicName(lastWord(before)) || roleOf(before, All).needs == handle)
	}
	if bytes.Contains(before, []byte("arn:")) {
		return true
	}
	isUser := a.followsUserFlag() || hintOf(before)&accountHint != 0
	return !isUser && isPublicName(lastWord(bytes.TrimSuffix(before, []byte(":"))))
}

// followsFlag recognises the short flags that programs commonly take a password with.
func (a argument) followsFlag() bool {
	flag := a.previous(1)
	if hasPrefix(a.text[a.outer:], "-") && a.start > a.outer {
		return true
	}
	if !among(at(flag, 0), "-/") {
		return false
	}
	switch string(bytes.TrimSuffix(flag[1:], []byte(":"))) {
	case "p", "P", "pw", "rp", "w", "a", "A", "X", "k", "N":
		return true
	}
	return false
}

// followsUser reports whether the argument stands where a password does that goes with a user's name.
func (a argument) followsUser() bool {
	first, second := a.previous(1), a.previous(2)
	switch {
	case a.start > a.outer && !is(a.text[a.start-1], quote):
		return true
	case a.followsJoint():
		return hintOf(first)&accountHint != 0 || a.followsUserFlag()
	case a.quoted && endsIn(first, ","):
		lastOfTwo := is(at(first, len(first)-2), quote) && a.afterQuote() == ')' && has(a.value(), upper)
		return lastOfTwo || namesAccount(first) || namesAccount(second)
	case oneOf(first, "using", "/"):
		return true
	}
	return oneOf(lastWord(second), "user", "login") || bytes.Contains(first, []byte("/user:")) || endsIn(first, "-user") && first[0] != '-'
}

// namesAccount recognises an argument of a call that is a well-known user's name, or a variable for one.
func namesAccount(argument []byte) bool {
	name := bytes.TrimRight(argument, `"'\,`)
	return hintOf(lastWord(name))&accountHint != 0 || len(name) < len(argument)-1 && hintOf(name)&accountHint != 0
}

// followsJoint recognises the signs that join a password to a user's name, or a user's name to a domain.
func (a argument) followsJoint() bool {
	return among(at(a.text, a.outer-1), `:,\`) && is(at(a.text, a.outer-2), letter)
}

func (a argument) followsUserFlag() bool {
	flag := string(a.previous(2))
	return flag == "-u" || flag == "-U" || flag == "--user" || flag == "-a"
}

// followsHint reports whether a bare argument is close enough to what a hint's word says. A user's name can look chosen.
func (a argument) followsHint(holds hint, l look) bool {
	if a.standsAsName() {
		return false
	}
	first, chosen := a.previous(1), l == chosenLook
	adjacent := hintOf(first)&credentialHints != 0 && !bytes.ContainsAny(first, "(),.")
	if holds&passwordHint != 0 {
		return adjacent || !chosen || has(a.value(), upper) || oneOf(first, "is", "to", "by") || at(first, 0) == '/'
	}
	if holds&signInHint != 0 {
		return adjacent || hintOf(a.previous(2))&signInHint != 0 && (len(first) == 1 || first[0] == '-' || !chosen)
	}
	return adjacent
}

// standsAsName recognises the words and the command that come before the name of a user, or an id.
func (a argument) standsAsName() bool {
	first := a.previous(1)
	if equalFold(first, "by") {
		return !equalFold(a.previous(2), "identified")
	}
	if string(first) == "passwd" || endsIn(first, "bin/passwd") {
		return true
	}
	return oneOf(lastWord(first), "user", "username", "login", "for", "as", "from", "of", "u", "id", "commit", "account") ||
		oneOf(first, "see", "fixes", "closes", "resolves", "issue", "ticket", "bug")
}

// isReference recognises Issue#1234, or Ticket123 in a sentence, unless that says it is the password.
func (a argument) isReference(amongWords bool) bool {
	value := a.value()
	end := pieceEnd(value, 0)
	number, marked := value[end:], at(value, end) == '#'
	if marked { // a tracker's name may come first, as in Issue#OPS-12
		number = bytes.TrimPrefix(value[skip(value, end+1, letter):], []byte("-"))
	}
	return (marked || amongWords) && only(number, digit) && isNumberedThing(value[:end]) && !a.isSaidToBePassword()
}

// isSaidToBePassword recognises "password is", "password is now" and "password for ana was" before an argument.
func (a argument) isSaidToBePassword() bool {
	n := 1
	if equalFold(a.previous(n), "now") {
		n++
	}
	if !oneOf(a.previous(n), "is", "was", "to") {
		return false
	}
	if equalFold(a.previous(n+2), "for") {
		n += 2
	}
	return hintOf(a.previous(n+1))&passwordHint != 0
}

// isNumberedThing recognises what people refer to by a number.
func isNumberedThing(word []byte) bool {
	return oneOf(word, "issue", "ticket", "bug", "case", "task", "story", "incident", "request", "pull", "build", "order", "invoice")
}

// isPublicKey goes by the words before a key, and by the one form that is only ever public.
func (a argument) isPublicKey() bool {
	if _, rest, _ := bytes.Cut(a.value(), []byte("+")); skip(rest, 0, hex) == 8 { // a transparency log's NAME+HASH+KEY
		return true
	}
	before := a.text[max(0, a.outer-longestName):a.outer]
	return mentions(before, "pub", "ssh", "finger", "cache", "verif", "idempot", "site", "known", "socket")
}
