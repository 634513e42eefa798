package mcp

import (
	"path/filepath"
	"slices"

	"github.com/chit/chit/cmd/internal/marks"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
)

// maxMarks bounds how many marks are remembered.
const maxMarks = 1 << 14

// noteMarks remembers the marks that the proxy put in a result, as against those that the server's text had.
func (r *relay) noteMarks(original, clean canon.Value) {
	added := map[string]int{}
	for _, mark := range marks.In(clean) {
		added[mark]++
	}
	for _, mark := range marks.In(original) {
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
	written := marks.In(call.args)
	moves := r.Server.URL == nil && marks.MovesMark(call.args.Doc(), r.locate)
	if len(written) == 0 && !moves {
		return false
	}
	if risk, _ := policy.GuessRisk(call.name); t.floor == identity.Read && (t.readOnly || risk == identity.Read) {
		return false
	}
	if moves {
		return true
	}
	if files := r.filesNamed(call.args.Doc()); files != nil {
		return slices.ContainsFunc(files, func(stored string) bool { return marks.Overwrites(r.Mode, stored, call.args) })
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(written, func(mark string) bool { return r.marks[mark] })
}

// filesNamed gives the text of each file that a call's arguments name, which is empty for one that is yet to be made.
func (r *relay) filesNamed(args canon.Doc) (texts []string) {
	for name, value := range args.Members() {
		if r.Server.URL != nil || !namesPath(name.Text()) || r.locate(value.Text()) == "" {
			continue
		}
		if text, known := marks.Stored(r.locate(value.Text())); known {
			texts = append(texts, text)
		}
	}
	return texts
}

// locate gives the path that the server would open, or nothing if that is not known.
func (r *relay) locate(name string) string {
	switch {
	case filepath.IsAbs(name):
		return name
	case r.Base == "":
		return ""
	}
	return filepath.Join(r.Base, name)
}
