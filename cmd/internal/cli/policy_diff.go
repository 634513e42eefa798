package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/printable"
)

// describeChanges gives a line for each setting that goes or comes. A preset that is added or dropped is
// one line, and a long list shows only the items that differ, so that the owner's own changes stand out.
func describeChanges(changes []policy.Change) string {
	var presetGoes, presetComes map[string]bool
	for _, c := range changes {
		if c.Key == "presets" && c.New == nil {
			presetGoes = presetLines(c.Old)
		} else if c.Key == "presets" && c.Old == nil {
			presetComes = presetLines(c.New)
		}
	}
	var text strings.Builder
	list := func(sign string, lines, unchanged []string, ofPreset map[string]bool) {
		for _, line := range lines {
			switch {
			case ofPreset[line] && strings.HasPrefix(line, "presets: "):
				fmt.Fprintf(&text, "%s %s, with all its rules\n", sign, printable.Safe(line))
			case !ofPreset[line] && !slices.Contains(unchanged, line):
				fmt.Fprintf(&text, "%s %s\n", sign, printable.Safe(line))
			}
		}
	}
	for _, c := range changes {
		before, after := settingLines(c.Key, c.Old), settingLines(c.Key, c.New)
		list("-", before, after, presetGoes)
		list("+", after, before, presetComes)
		// Otherwise a rule that the preset takes over would seem only to go.
		if strings.HasPrefix(c.Key, "tools.") && len(before) == 1 && len(after) == 1 && presetComes[after[0]] {
			fmt.Fprintf(&text, "+ %s: the preset's rule\n", printable.Safe(c.Key))
		}
	}
	return text.String()
}

// settingLines spells a setting as one line, or a list of files or readers as one for each item.
func settingLines(key string, value json.RawMessage) (lines []string) {
	var lists map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case value == nil:
	case (key == "files.read" || key == "files.write") && json.Unmarshal(value, &lists) == nil && len(lists) > 0:
		for _, name := range slices.Sorted(maps.Keys(lists)) {
			lines = append(lines, settingLines(key+"."+name, lists[name])...)
		}
	case (key == "readers" || strings.HasPrefix(key, "files.")) && json.Unmarshal(value, &items) == nil && len(items) > 0:
		for _, item := range items {
			lines = append(lines, key+": "+string(item))
		}
	default:
		lines = []string{key + ": " + string(value)}
	}
	return lines
}

// presetLines gives the settings that the presets bring, or none if they are not this program's edition.
func presetLines(presets json.RawMessage) map[string]bool {
	const bare = "max_risk_auto: R0_READ\ndeny_above: R4_MONEY\n"
	without, err := policy.Parse([]byte(bare))
	if err != nil {
		return nil
	}
	with, err := policy.Parse([]byte(bare + "presets: [coding]"))
	if err != nil {
		return nil
	}
	changes, _ := policy.Diff(without, with, nil) // with none, every line is shown
	lines := map[string]bool{}
	for _, c := range changes {
		for _, line := range settingLines(c.Key, c.New) {
			lines[line] = true
		}
	}
	if !lines["presets: "+string(presets)] {
		return nil
	}
	return lines
}
