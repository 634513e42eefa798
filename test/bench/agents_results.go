package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

func init() { suite("hook-results", hookResults) }

// hookResults times the hook after a file is read and after a search, whose lines it must also screen.
func hookResults(b *Bench) {
	b.sealHome("presets: [coding]")
	project := b.Path("project")
	must(os.Mkdir(project, 0o700))
	calls := 0
	after := func(tool string, args map[string]string, result string) Usage {
		hook := b.Chit("hook")
		hook.Stdin = b.Path("event")
		event := func(name string) {
			b.writeFile("event", string(got(json.Marshal(map[string]any{
				"hook_event_name": name, "session_id": "s", "cwd": project, "tool_use_id": fmt.Sprint("t", calls),
				"tool_name": tool, "tool_input": args, "tool_response": map[string]string{"stdout": result},
			}))))
		}
		var runs []Usage
		for range 9 {
			calls++
			event("PreToolUse")
			b.Once(hook)
			event("PostToolUse")
			runs = append(runs, b.Once(hook))
		}
		return medianUsage(runs)
	}
	for _, size := range []int{30_000, 300_000, 3_000_000} {
		text := fill(ordinaryText(), size)
		b.Report(Row{
			Name:  fmt.Sprintf("hook after reading %d KB, median", size/1000),
			Usage: after("Read", map[string]string{"file_path": "a.go"}, text),
		})
		b.Report(Row{
			Name:  fmt.Sprintf("hook after a search that shows %d KB, median", size/1000),
			Usage: after("Bash", map[string]string{"command": "grep -rn a ."}, b.asMatches(text)[:size]),
		})
	}
}

// asMatches lays text out as grep would show it, and makes the project's files that it names.
func (b *Bench) asMatches(text string) string {
	const matchesInAFile = 20
	var shown strings.Builder
	for i, line := range strings.Split(text, "\n") {
		name := fmt.Sprintf("file%d.go", i/matchesInAFile)
		if i%matchesInAFile == 0 {
			b.writeFile("project/"+name, "")
		}
		fmt.Fprintf(&shown, "./%s:%d:%s\n", name, i, line)
	}
	return shown.String()
}
