package split

import (
	"bytes"
	"path"
	"strings"
)

// A Fence is the content of one of Markdown's fenced code blocks.
type Fence struct {
	Text []byte
	Line int // of its first line, from 1
}

// MayHaveFences is a quick test, from a file's name and its start, of whether to read it all for code fences.
func MayHaveFences(name string, head []byte) bool {
	return strings.EqualFold(path.Ext(name), ".md") || hasMark(head)
}

func hasMark(text []byte) bool {
	return bytes.Contains(text, []byte("```")) || bytes.Contains(text, []byte("~~~"))
}

// Fences finds the code blocks of a text, and reports whether it has nothing else but white space.
// One that is not closed runs to the end.
func Fences(text []byte) (fences []Fence, alone bool) {
	var opener []byte
	alone, indent, number := true, 0, 0
	for line := range bytes.Lines(text) {
		number++
		trimmed := bytes.TrimSpace(line)
		mark := fenceMark(trimmed)
		switch {
		case opener == nil && mark != nil:
			opener, indent = mark, bytes.Index(line, mark)
			fences = append(fences, Fence{Line: number + 1})
			alone = alone && len(bytes.Fields(trimmed[len(mark):])) <= 1 && len(trimmed) <= len(mark)+maxLanguage
		case opener == nil:
			alone = alone && len(trimmed) == 0
		case len(mark) == len(trimmed) && bytes.HasPrefix(mark, opener):
			opener = nil
		default:
			spaces := len(line) - len(bytes.TrimLeft(line, " "))
			last := &fences[len(fences)-1]
			last.Text = append(last.Text, line[min(indent, spaces):]...)
		}
	}
	return fences, alone
}

// maxLanguage bounds the word after an opening mark. A longer one could say something.
const maxLanguage = 9

// fenceMark gives the three or more backquotes or tildes that a line starts with.
func fenceMark(line []byte) []byte {
	if !hasMark(line[:min(3, len(line))]) {
		return nil
	}
	return line[:len(line)-len(bytes.TrimLeft(line, string(line[:1])))]
}
