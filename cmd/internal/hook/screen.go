package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
)

// A screener is a gate, in this process or behind a daemon, that can take denied files out of a result.
type screener interface {
	Screen(ctx context.Context, r gate.Request, result []byte) ([]byte, error)
}

// screen takes out of a result what a search or git has shown of denied files.
func (h Hook) screen(ctx context.Context, connect func() (gate.Client, error), e *event, result []byte) []byte {
	if e.tool != "Grep" && e.tool != "BashOutput" && fieldsOf(e.args)["command"] == nil || len(result) == 0 {
		return result
	}
	r := h.request(e)
	if e.tool == "BashOutput" { // of an earlier command, which may have been either of these
		r.Tool, r.Args = "Bash", encode(members{"command": "grep -r x .; git diff"})
	}
	filter := func(text []byte) []byte {
		screened, err := withDeadline(ctx, func() ([]byte, error) {
			client, err := connect()
			g, ok := client.(screener)
			if err != nil || !ok {
				return nil, errors.Join(err, errors.ErrUnsupported)
			}
			return g.Screen(ctx, r, text)
		})
		if err != nil {
			return screenByPreset(r, text)
		}
		return screened
	}
	if e.tool == "Bash" {
		screenSaved(fieldsOf(result).text("persistedOutputPath"), filter)
	}
	if e.tool != "Grep" || e.ungroup == nil {
		return filter(result)
	}
	lines := encode(e.ungroup(plainText(result)))
	if screened := filter(lines); !bytes.Equal(screened, lines) {
		return screened
	}
	return result
}

// ungroup rewrites a search's result, in which each file's lines follow a heading, as grep would print it. Counts are left out.
func ungroup(text, heading, match string) string {
	isHeading, isMatch := regexp.MustCompile(heading), regexp.MustCompile(match)
	var file string
	var lines strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		if isMatch.MatchString(line) {
			lines.WriteString(file + ":" + line + "\n")
		} else if name := isHeading.FindStringSubmatch(line); name != nil {
			file = name[1]
		}
	}
	return lines.String()
}

const unscreened = `"chit could not screen this result, and has withheld it"`

// screenByPreset stands in for a gate that cannot be reached, since the tool has run all the same.
func screenByPreset(r gate.Request, result []byte) []byte {
	rules, err := policy.Parse(policy.Starter(identity.Thresholds{}))
	if err != nil {
		return []byte(unscreened)
	}
	site := facts.Site{Policy: governance.Draft(rules), Dir: r.Dir, Remote: true} // which goes by names alone
	screened, err := site.Screen(r.Tool, r.Args, result)
	if err != nil {
		return []byte(unscreened)
	}
	return screened
}

// screenSaved rewrites the file in which the host has put a long output for the model to read.
func screenSaved(path string, filter func([]byte) []byte) {
	if filepath.Base(filepath.Dir(path)) != "tool-results" {
		return
	}
	text, err := os.ReadFile(path) // which the host bounds
	before := canon.String(strings.ToValidUTF8(string(text), "\uFFFD"))
	after := filter(before)
	if err != nil || bytes.Equal(before, after) {
		return
	}
	var kept string
	_ = json.Unmarshal(after, &kept)
	_ = os.WriteFile(path, []byte(kept), 0o600) // the hook can do no more: the file is the host's
}
