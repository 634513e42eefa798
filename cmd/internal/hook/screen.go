package hook

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
)

// A screener is a gate, in this process or behind a daemon, that can take denied files out of a result.
type screener interface {
	Screen(ctx context.Context, r gate.Request, result []byte) ([]byte, error)
}

const blindNote = "chit could not learn from the gate which files are denied, so it withheld what this result shows of any file."

// screen takes out of a result what a search or git has shown of denied files. It gives a note only if
// it had to take out every file's lines, since any other would itself tell what a pattern matches.
func (h Hook) screen(ctx context.Context, connect func() (gate.Client, error), e *event, result []byte) (_ []byte, notes []string) {
	if e.tool != "Grep" && e.tool != "BashOutput" && fieldsOf(e.args)["command"] == nil || len(result) == 0 {
		return result, nil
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
		if err == nil {
			return screened
		}
		bare := withholdFiles(r, text)
		if !bytes.Equal(bare, text) {
			notes = []string{blindNote}
		}
		return bare
	}
	screened := filterResult(e, result, filter)
	return screened, notes
}

// filterResult puts a result through a filter, in whichever way its host has laid it out.
func filterResult(e *event, result []byte, filter func([]byte) []byte) []byte {
	path := savedCopy(result)
	for _, other := range copiesBeside(path) {
		screenSaved(other, filter)
	}
	if path != "" && screenSaved(path, filter) && result[0] == '"' {
		// The part that is shown may have been cut off from the heading that names its file.
		return encode("The output is long, and is saved to: " + path)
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

// withholdFiles stands in for a gate that gives no answer in time. The tool has run all the same, and the owner may have denied any file.
func withholdFiles(r gate.Request, result []byte) []byte {
	site, err := presetSite(r.Dir, "*")
	if err != nil {
		return []byte(unscreened)
	}
	screened, err := site.Screen(r.Tool, r.Args, result)
	if err != nil {
		return []byte(unscreened)
	}
	return screened
}

// presetSite is the starting policy at a folder, with more files denied.
func presetSite(dir string, denied ...string) (*facts.Site, error) {
	rules, err := policy.Parse(policy.Starter(identity.Thresholds{}))
	if err != nil {
		return nil, err
	}
	rules.Files.Read.Deny = slices.Concat(rules.Files.Read.Deny, denied)
	return &facts.Site{Policy: governance.Draft(rules), Dir: dir, Remote: true}, nil // which goes by names alone
}
