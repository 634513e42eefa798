// Package marks tells whether a call would write a redaction mark over the secret that it stood for.
package marks

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/split"
)

// Advice is what the model is told of such a call.
const Advice = "the call was not made: it would write a [REDACTED:…] mark, which chit showed you in place of a secret, and the " +
	"secret would be lost. Make an edit that leaves the marked text out of both the old and the new text, " +
	"or ask the user to make the change"

// EachString calls visit with each string in a value, and the object that it is a member of, if any.
func EachString(value canon.Value, parent canon.Doc, visit func(text string, parent canon.Doc)) {
	switch value.Kind() {
	case '"':
		visit(value.Text(), parent)
	case '[':
		for _, item := range value.Items() {
			EachString(item, parent, visit)
		}
	case '{':
		doc := value.Doc()
		for _, member := range doc.Members() {
			EachString(member, doc, visit)
		}
	}
}

// In lists the marks in the strings of a value.
func In(value canon.Value) (marks []string) {
	if bytes.Contains(value, []byte("[REDACTED:")) {
		EachString(value, canon.Doc{}, func(text string, _ canon.Doc) { marks = append(marks, redact.Marks(text)...) })
	}
	return marks
}

// Stored gives the text of a file, which is empty for one that is yet to be made.
func Stored(path string) (text string, known bool) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) { // without its folder, the server may well see another disk
		_, err = os.Stat(filepath.Dir(path))
		return "", err == nil
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() > canon.MaxSize {
		return "", false
	}
	f, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(split.Text(f), canon.MaxSize))
	return string(content), err == nil
}

// Overwrites judges each string of a call as a file's new text. An edit replaces only its old text, if the file has that.
func Overwrites(mode redact.Mode, stored string, args canon.Value) (found bool) {
	judged := 0
	EachString(args, canon.Doc{}, func(text string, parent canon.Doc) {
		if found || len(redact.Marks(text)) == 0 {
			return
		}
		replaced := stored
		for name, old := range parent.Members() {
			if strings.HasPrefix(name.Text(), "old") && old.Text() != "" && strings.Contains(stored, old.Text()) {
				replaced = old.Text()
			}
		}
		// The file is read once for each string, so very many of them are refused unread.
		judged += len(stored)
		found = judged > 16*canon.MaxSize || mode.Overwrites(replaced, text)
	})
	return found
}

// maxCopy bounds a copy that is looked into. A model writes no more than this.
const maxCopy = 1 << 20

// IsMarkedCopy reports whether one file has a mark just where another would show one for a secret, which it lacks.
func IsMarkedCopy(path, of string) bool {
	if info, err := os.Stat(path); err != nil || info.Size() > maxCopy || path == of {
		return false
	}
	copied, _ := Stored(path)
	found := redact.Marks(copied)
	if len(found) == 0 {
		return false
	}
	stored, _ := Stored(of)
	shown := map[string]bool{}
	for _, mark := range redact.Marks(redact.Text(stored, redact.All)) {
		shown[mark] = true
	}
	return slices.ContainsFunc(found, func(mark string) bool { return shown[mark] }) && redact.All.Overwrites(stored, copied)
}

// MovesMark reports whether a tool is to move or copy a marked copy over its original. Locate gives a name's path.
func MovesMark(args canon.Doc, locate func(name string) string) bool {
	var from, to string
	for name, value := range args.Members() {
		switch strings.TrimRight(strings.TrimSuffix(strings.ToLower(name.Text()), "path"), "_") {
		case "source", "src", "from", "old":
			from = value.Text()
		case "destination", "dest", "dst", "to", "target", "new":
			to = value.Text()
		}
	}
	return from != "" && to != "" && IsMarkedCopy(locate(from), locate(to))
}
