package redact

import (
	"bytes"
	"strings"
	"sync"
)

const (
	shortestPassword = 8
	longestPassword  = 40
)

// A look is how a value seems to have been made.
type look uint8

const (
	plainLook look = iota // by a programmer, or in some other way than a secret is
	chosenLook
	scrambledLook
	encodedLook // as a key is, and too long for a password
)

func lookOf(value []byte) look {
	short := len(value) <= longestPassword && !has(value, dot) && bytes.Count(value, []byte("/")) < 2
	switch {
	case short && isScrambled(value):
		return scrambledLook
	case short && (isChosen(value) || isTwoWordsJoined(value)):
		return chosenLook
	case isEncodedKey(value):
		return encodedLook
	}
	return plainLook
}

// englishPairs says which letters often follow which, going by the words of seed phrases.
var englishPairs = sync.OnceValue(func() (common *[26][26]bool) {
	const often = 6
	var counts [26][26]int
	common = new([26][26]bool)
	for word := range strings.FieldsSeq(wordList) {
		for i := 1; i < len(word); i++ {
			first, second := word[i-1]-'a', word[i]-'a'
			counts[first][second]++
			common[first][second] = counts[first][second] >= often
		}
	}
	return common
})

// isScrambled recognises generated text by how little of it reads as English or as a well-known number.
func isScrambled(value []byte) bool {
	if len(value) < shortestPassword || !has(value, upper) || !has(value, lower) || hasPrefix(value, "0x") {
		return false
	}
	pairs, readable := englishPairs(), 0
	for i := 0; i < len(value); {
		piece := value[i:pieceEnd(value, i)]
		i += len(piece)
		if isTechnicalNumber(piece) || is(piece[0], joiner) {
			readable += len(piece)
		}
		for j := 1; j < len(piece) && is(piece[0], letter); j++ {
			if pairs[piece[j-1]|0x20-'a'][piece[j]|0x20-'a'] {
				readable++
			}
		}
	}
	percent := 45                   // under which lie 99 in 100 random passwords, and 1 in 200 identifiers
	if only(value, letter|joiner) { // as nearly all identifiers are
		percent = 33
	}
	return readable*100 < len(value)*percent
}

// pieceEnd finds where the word, acronym, number or sign ends that starts at i.
func pieceEnd(value []byte, i int) int {
	switch {
	case is(value[i], digit):
		return skip(value, i, digit)
	case !is(value[i], letter):
		return i + 1
	case is(at(value, i+1), lower):
		return skip(value, i+1, lower)
	case is(value[i], lower):
		return i + 1
	}
	end := skip(value, i, upper)
	if is(at(value, end), lower) { // the last capital opens the next word
		return end - 1
	}
	return end
}

// isTechnicalNumber recognises the sizes and standards that end so many identifiers.
func isTechnicalNumber(piece []byte) bool {
	switch string(piece) {
	case "16", "32", "58", "64", "128", "160", "192", "224", "256", "384", "448", "509", "512", "521", "1024", "1305", "2048", "3072",
		"4096", "25519":
		return true
	}
	return false
}

// isChosen recognises a password as people make one up: a word or two, a number, and perhaps a symbol.
func isChosen(value []byte) bool {
	bare := bytes.TrimRight(value, "!#$*@?")
	number := skipBack(bare, len(bare), digit, len(bare))
	words := bytes.TrimRight(bare[:number], "!#$*@")
	figures := len(bare) - number
	if len(value) < shortestPassword || figures < 2 || figures > 6 {
		return false
	}
	if len(words) < 4 || len(words) > 16 || !only(words, letter|joiner) || !has(words, lower) {
		return false
	}
	hasSymbol := len(words)+figures < len(value)
	numbered := is(words[len(words)-1], joiner) || bytes.Count(words, []byte("-"))+bytes.Count(words, []byte("_")) > 1
	return hasSymbol || !numbered && !isTechnicalNumber(bare[number:]) && !only(words, hex)
}

// isTwoWordsJoined recognises the other way to meet a site's rules: two capitalised words around a symbol, and a number.
func isTwoWordsJoined(value []byte) bool {
	symbol := bytes.IndexAny(value, "!#$%&*@")
	if symbol < 0 {
		return false
	}
	isWord := func(word []byte) bool {
		return len(word) >= 4 && is(word[0], upper) && only(word[1:], lower|digit) && has(word, lower)
	}
	second := bytes.TrimRight(value[symbol+1:], "!#$*@?")
	return isWord(value[:symbol]) && isWord(second) && is(second[len(second)-1], digit)
}

// isEncodedKey recognises 16 or more random bytes in base64, or as many random letters and digits, perhaps in parts with dots between.
func isEncodedKey(value []byte) bool {
	if len(value) < 22 || !only(value, alnum|base64ed) && !only(value, urlSafe|dot) {
		return false
	}
	path := bytes.Count(value, []byte("/"))*10 > len(value)
	return !path && dense(value) && isScrambled(value)
}
