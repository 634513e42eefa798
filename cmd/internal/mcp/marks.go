package mcp

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/split"
)

const (
	markAdvice = "the call was not made: it would write a [REDACTED:…] mark, which chit showed you in place of a secret, and the " +
		"secret would be lost. Make an edit that leaves the marked text out of both the old and the new text, " +
		"or ask the user to make the change"
	// maxMarks bounds how many marks are remembered.
	maxMarks = 1 << 14
)

// eachString calls visit with each string in a value, and the object that it is a member of, if any.
func eachString(value canon.Value, parent canon.Doc, visit func(text string, parent canon.Doc)) {
	switch value.Kind() {
	case '"':
		visit(value.Text(), parent)
	case '[':
		for _, item := range value.Items() {
			eachString(item, parent, visit)
		}
	case '{':
		doc := value.Doc()
		for _, member := range doc.Members() {
			eachString(member, doc, visit)
		}
	}
}

func marksIn(value canon.Value) (marks []string) {
	if bytes.Contains(value, []byte("[REDACTED:")) {
		eachString(value, canon.Doc{}, func(text string, _ canon.Doc) { marks = append(marks, redact.Marks(text)...) })
	}
	return marks
}

// noteMarks remembers the marks that the proxy put in a result, as against those that the server's text had.
func (r *relay) noteMarks(original, clean canon.Value) {
	added := map[string]int{}
	for _, mark := range marksIn(clean) {
		added[mark]++
	}
	for _, mark := range marksIn(original) {
		added[mark]--
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for mark, count := range added {
		if count > 0 && len(r.marks) < maxMarks {
			r.marks[mark] = true
		}
	}
}

// writesMark reports whether a call would put a redaction mark in a secret's place. Where it names
// a file that the proxy can see, the file decides. Elsewhere it must not return a mark that the proxy made.
func (r *relay) writesMark(call toolCall, t tool) bool {
	marks := marksIn(call.args)
	if len(marks) == 0 {
		return false
	}
	if risk, _ := policy.GuessRisk(call.name); t.floor == identity.Read && (t.readOnly || risk == identity.Read) {
		return false
	}
	if files := r.filesNamed(call.args.Doc()); files != nil {
		return slices.ContainsFunc(files, func(stored string) bool { return r.overwrites(stored, call.args) })
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(marks, func(mark string) bool { return r.marks[mark] })
}

// filesNamed gives the text of each file that a call's arguments name, which is empty for one that is yet to be made.
func (r *relay) filesNamed(args canon.Doc) (texts []string) {
	for name, value := range args.Members() {
		path := value.Text()
		if r.Server.URL != nil || !namesPath(name.Text()) || !filepath.IsAbs(path) && r.Base == "" {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(r.Base, path)
		}
		if text, known := storedText(path); known {
			texts = append(texts, text)
		}
	}
	return texts
}

func storedText(path string) (text string, known bool) {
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

// overwrites judges each string of a call as a file's new text. An edit replaces only its old text, if the file has that.
func (r *relay) overwrites(stored string, args canon.Value) (found bool) {
	judged := 0
	eachString(args, canon.Doc{}, func(text string, parent canon.Doc) {
		if found || len(redact.Marks(text)) == 0 {
			return
		}
		replaced := stored
		for name, old := range parent.Members() {
			if strings.HasPrefix(name.Text(), "old") && old.Kind() == '"' && strings.Contains(stored, old.Text()) {
				replaced = old.Text()
			}
		}
		// The file is read once for each string, so very many of them are refused unread.
		judged += len(stored)
		found = judged > 16*canon.MaxSize || r.Mode.Overwrites(replaced, text)
	})
	return found
}
