package redact

import "bytes"

// An argument is a possible value at text[start:end], in a text that starts with its line.
type argument struct {
	text       []byte
	start, end int
	outer      int // where it starts with its quote, and with what dropFlagOrUser leaves out
	quoted     bool
}

// A place is how an argument stands in its line.
type place uint8

const (
	inCode     place = iota // against signs that make it part of something else
	bare                    // between spaces
	literal                 // in quotes, or as the content of an element
	afterColon              // as in USER:PASSWORD
	named                   // after NAME= or NAME:
)

// inArgument reports whether a byte can be part of a value that stands between spaces, quotes or brackets.
func inArgument(c byte) bool { return is(c, urlSafe|dot) || among(c, "+/!#$%&*?@^~") }

// argumentAt finds the value that starts with the word at i, or with a sign or two before it.
func argumentAt(text []byte, i int) argument {
	a := argument{text: text, start: i, end: i}
	for a.start > i-2 && inArgument(at(text, a.start-1)) && !is(text[a.start-1], alnum|dot) {
		a.start--
	}
	for a.end < i+window && inArgument(at(text, a.end)) && !hasPrefix(text[a.end:], "@/") {
		a.end++
	}
	padded := a.end
	for at(text, padded) == '=' && padded < a.end+2 {
		padded++
	}
	if padded > a.end && a.end-a.start >= 20 && (padded-a.start)%4 == 0 && !inArgument(at(text, padded)) {
		a.end = padded
	}
	a.end = skipBack(text, a.end, dot, 1) // a sentence's
	a.outer, a.quoted = a.start, is(at(text, a.start-1), quote)
	if a.quoted {
		a.outer = len(bytes.TrimSuffix(text[:a.start-1], []byte(`\`)))
	}
	return a
}

func (a argument) value() []byte { return a.text[a.start:a.end] }

// dropFlagOrUser leaves out the start of -pPASSWORD, USER%PASSWORD or USER/PASSWORD, and any @HOST after the last.
func (a *argument) dropFlagOrUser(here hint) {
	value := a.value()
	if hasPrefix(value, "-p") || hasPrefix(value, "-P") {
		a.start += len("-p")
		return
	}
	user := skip(value, 0, lower|digit|joiner)
	if user < 2 || here&(accountHint|signInHint|programHint) == 0 || !among(at(value, user), "%/") {
		return
	}
	rest, _, atHost := bytes.Cut(value[user+1:], []byte("@"))
	path := value[user] == '/' && !atHost && at(a.text, a.outer-1) != '=' && at(a.text, a.outer-2) != ':'
	if !path && !bytes.Contains(rest, []byte("/")) && len(rest) >= shortestPassword && !hasPrefix(value, "application/") {
		a.start += user + 1
		a.end = a.start + len(rest)
	}
}

func (a argument) place() place {
	if a.quoted {
		return a.quotedPlace()
	}
	before, after := at(a.text, a.outer-1), at(a.text, a.end)
	if before == '>' && hasPrefix(a.text[a.end:], "</") {
		return literal
	}
	punctuated := among(after, ".,") && is(at(a.text, a.end+1), space)
	ended := is(after, space|quote) || among(after, `\@`) || punctuated
	switch {
	case before == '=' && (ended || among(after, ";&")):
		return named
	case !ended:
		return inCode
	case a.followsJoint() && (before == ':' || a.followsUserFlag()):
		return afterColon
	case !is(before, space) && before != ':':
		return inCode
	case a.isAssigned():
		return named
	}
	return bare
}

func (a argument) quotedPlace() place {
	after, beyond := at(a.text, a.end), a.afterQuote()
	closed := after == '\\' || is(after, quote) && !is(beyond, alnum) // what is escaped may be a line's end
	// One letter before the quote is a literal's prefix. More mean that the quote closes something else.
	opened := skipBack(a.text, a.outer, alnum, 2) > a.outer-2
	switch {
	case !opened || !closed || beyond == ':':
		return inCode
	case a.isAssigned() || endsIn(a.text[:a.sign()+1], "=>"):
		return named
	}
	return literal
}

// afterQuote gives the byte that follows the argument's closing quote.
func (a argument) afterQuote() byte { return at(a.text, a.end+len(openingAt(a.text, a.end))) }

func (a argument) isAssigned() bool {
	sign := at(a.text, a.sign())
	return sign == '=' || sign == ':' && !a.followsLineNumber()
}

// sign is the place of the last byte before the argument that is not blank.
func (a argument) sign() int { return skipBack(a.text, a.outer, blank, window) - 1 }

func (a argument) followsLineNumber() bool {
	number := skipBack(a.text, a.sign(), digit, 8)
	return number < a.sign() && among(at(a.text, number-1), ":\n")
}

// name gives the name of an argument that has one, and whether it ends a sentence.
func (a argument) name() (name []byte, inSentence bool) {
	sign := a.sign()
	if among(at(a.text, sign-1), "=:") {
		sign--
	}
	start, end, quoted := nameBefore(a.text, sign)
	if at(a.text, end-1) == ']' {
		end--
	}
	for start = min(start, end); start > max(0, end-longestName) && (inArgument(a.text[start-1]) || among(a.text[start-1], `[]'`)); {
		start--
	}
	inSentence = !quoted && a.text[sign] == ':' && at(a.text, start-1) == ' ' && is(at(a.text, start-2), letter)
	return a.text[start:end], inSentence
}

// isAlone reports whether the argument is all of its line, but for a tool's prefix.
func (a argument) isAlone() bool {
	sign := a.sign()
	prefix := at(a.text, sign) == ':' && a.followsLineNumber() || !is(at(a.text, sign), letter|quote) && !among(at(a.text, sign), ":=,")
	return prefix && endsLine(a.text, a.end)
}
