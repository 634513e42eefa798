package hook

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
)

// savedCopy finds the file in which the host has put a long output for the model to read. A command
// can print the same words, so the file must be named as the host's are.
func savedCopy(result []byte) string {
	if !bytes.Contains(result, []byte("tool-")) {
		return ""
	}
	if path := fieldsOf(result).text("persistedOutputPath"); filepath.Base(filepath.Dir(path)) == "tool-results" {
		return path
	}
	notice := regexp.MustCompile(`(?m)[Ss]aved to: (.*(?:[/\\]tool-output[/\\]tool_\w+|-copilot-tool-output-[\w-]+\.txt))$`)
	if found := notice.FindStringSubmatch(plainText(result)); found != nil {
		return found[1]
	}
	return ""
}

// copiesBeside finds what opencode saved at about the time of one copy. If a command
// ends while its output is being saved, opencode abandons that file and names a second.
func copiesBeside(path string) (others []string) {
	folder := filepath.Dir(path)
	named, err := os.Stat(path)
	if err != nil || filepath.Base(folder) != "tool-output" {
		return nil
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !strings.HasPrefix(entry.Name(), "tool_") || entry.Name() == named.Name() {
			continue
		}
		if info.ModTime().Sub(named.ModTime()).Abs() < time.Minute {
			others = append(others, filepath.Join(folder, entry.Name()))
		}
	}
	return others
}

// screenSaved rewrites a saved copy, and reports whether it had to.
func screenSaved(path string, filter func([]byte) []byte) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, err := os.ReadFile(path) // which the host bounds
	before := canon.String(strings.ToValidUTF8(string(text), "\uFFFD"))
	after := filter(before)
	if err != nil || bytes.Equal(before, after) {
		return false
	}
	var kept string
	_ = json.Unmarshal(after, &kept)
	_ = os.WriteFile(path, []byte(kept), 0o600) // the hook can do no more: the file is the host's
	return true
}
