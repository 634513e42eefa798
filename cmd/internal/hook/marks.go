package hook

import (
	"os"
	"slices"
	"strings"

	"github.com/chit/chit/cmd/internal/marks"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
)

// writesMark reports whether a call would put a redaction mark in a secret's place, in a file that it names.
func writesMark(e *event) bool {
	if !isShell(e.tool) && !slices.Contains(editors(), e.tool) && e.tool != "apply_patch" && !strings.HasPrefix(e.tool, "mcp__") {
		return false
	}
	args := fieldsOf(e.args)
	names := []string{args.text("file_path"), args.text("notebook_path"), args.text("path")}
	switch {
	case e.tool == "apply_patch":
		return patchWritesMark(e.dir, args.text("command"))
	case isShell(e.tool): // any word may be the file that it writes
		names = namesIn(args.text("command"))
	}
	dirs := []string{e.dir}
	for i, name := range names {
		if i > 0 && names[i-1] == "cd" && len(dirs) < 8 {
			dirs = append(dirs, pathOf(dirs[len(dirs)-1], name))
		}
	}
	if isShell(e.tool) && copiesMark(dirs, args.text("command")) {
		return true
	}
	doc, err := (&canon.Parser{Numbers: canon.Keep}).Parse(e.args)
	if err != nil {
		return false
	}
	if marks.MovesMark(doc, func(name string) string { return pathOf(e.dir, name) }) {
		return true
	}
	if len(marks.In(doc.Value())) == 0 {
		return false
	}
	for _, name := range names {
		for _, dir := range dirs {
			if stored := storedText(dir, name); stored != "" && marks.Overwrites(redact.Credentials, stored, doc.Value()) {
				return true
			}
		}
	}
	return false
}

func pathOf(dir, name string) string {
	name = strings.TrimPrefix(name, "$PWD/")
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		dir, _ = os.UserHomeDir()
		name = rest
	}
	return fromDir(dir, name)
}

func storedText(dir, name string) string {
	text, _ := marks.Stored(pathOf(dir, name))
	return text
}

// patchWritesMark judges each file of a patch. One that is added takes the place of any that is there.
func patchWritesMark(dir, patch string) bool {
	var removed, added strings.Builder
	var updated string
	var replaced []string
	for line := range strings.Lines(patch) {
		switch heading, name, _ := strings.Cut(strings.TrimSpace(line), ":"); {
		case heading == "*** Update File":
			updated = strings.TrimSpace(name)
		case heading == "*** Move to" && marks.IsMarkedCopy(pathOf(dir, updated), pathOf(dir, strings.TrimSpace(name))):
			return true
		case heading == "*** Add File" || heading == "*** Delete File" || heading == "*** Move to":
			replaced = append(replaced, strings.TrimSpace(name))
		case line[0] == '-':
			removed.WriteString(line[1:])
		case line[0] == '+':
			added.WriteString(line[1:])
		}
	}
	if len(redact.Marks(added.String())) == 0 {
		return false
	}
	for _, name := range replaced {
		removed.WriteString(storedText(dir, name) + "\n")
	}
	return redact.Credentials.Overwrites(removed.String(), added.String())
}
