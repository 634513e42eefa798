package split

import "bytes"

// extent finds where the JSON value that starts text ends, by its brackets
// and quotes alone. It returns -1 if the value runs past the text.
func extent(text []byte) int {
	if c := text[0]; c != '{' && c != '[' && c != '"' {
		if n := bytes.IndexAny(text[1:], ",]{[\n"); n >= 0 {
			return n + 1
		}
		return -1
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
			if i < 0 {
				return -1
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
	return -1
}

// closingQuote finds the end of the string that opens at i, or gives -1.
func closingQuote(text []byte, i int) int {
	for {
		n := bytes.IndexByte(text[i+1:], '"')
		if n < 0 {
			return -1
		}
		i += 1 + n
		slashes := 0
		for text[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i
		}
	}
}
