package policy

import (
	_ "embed" // for the presets
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chit/chit/governance/internal/paths"
)

//go:embed presets/coding.yaml
var codingPreset string

// codingEdition rises with each change to the preset's rules, so that a sealed copy can be told from the program's.
const codingEdition = 3

const codingName = "coding"

func parseCoding() (*Policy, error) {
	return Parse([]byte("max_risk_auto: R1_DRAFT\nrequire_approval_above: R1_DRAFT\ndeny_above: R4_MONEY\n" + codingPreset))
}

// copyPresets puts the presets' rules among the policy's own, so that the sealed
// policy needs nothing else. Each name gains its edition, as in coding@1.
func (p *Policy) copyPresets(found *problems) error {
	for _, name := range p.Presets {
		if name != codingName {
			return fmt.Errorf("unknown preset %.40q; the only one is %s", name, codingName)
		}
	}
	if len(p.Presets) == 0 {
		p.Presets = nil
		return nil
	}
	preset, err := parseCoding()
	if err != nil {
		return err
	}
	p.checkAgainst(preset, found)
	p.Presets = Names{codingName + "@" + strconv.Itoa(codingEdition)}
	p.Readers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(preset.Readers, p.Readers))))
	if p.Files == nil {
		p.Files = new(files)
	}
	p.Files.Read.add(preset.Files.Read)
	p.Files.Write.add(preset.Files.Write)
	if p.Tools == nil {
		p.Tools = map[string]*Rule{}
	}
	for name, rule := range preset.Tools {
		if own, listed := p.Tools[name]; !listed {
			p.Tools[name] = rule
		} else if own != nil {
			own.inherit(rule)
		}
	}
	return nil
}

// checkAgainst refuses what the owner wrote and a preset would override. A lone * is for the tools that nothing lists.
func (p *Policy) checkAgainst(preset *Policy, found *problems) {
	for _, pattern := range slices.Sorted(maps.Keys(p.Tools)) {
		if !strings.Contains(pattern, "*") || pattern == "*" {
			continue
		}
		beating := slices.DeleteFunc(slices.Sorted(maps.Keys(preset.Tools)), func(name string) bool {
			return p.Tools[name] != nil || strings.Contains(name, "*") || !Match(pattern, name)
		})
		if len(beating) > 0 {
			ruleProblems{found, pattern}.add("", "the preset's exact names beat this pattern; give each a rule of its own: %s",
				strings.Join(beating, ", "))
		}
	}
	if p.Files == nil {
		return
	}
	read, write := preset.DeniedFiles()
	check := func(key string, allow, deny []string) {
		denied := paths.NewList(deny, true)
		for i, item := range allow {
			if denied.Names(item) {
				found.add(fmt.Sprintf("%s[%d]", key, i), "the preset denies the path %q, and a denial wins", item)
			}
		}
	}
	check("files.read.allow", p.Files.Read.Allow, read)
	check("files.write.allow", p.Files.Write.Allow, slices.Concat(read, write))
}

func (l *fileLists) add(preset fileLists) {
	l.Allow = slices.Concat(l.Allow, preset.Allow)
	l.Deny = slices.Concat(l.Deny, preset.Deny)
}

// inherit keeps what a preset knows of a tool for which the owner has written a rule, such as another band.
func (r *Rule) inherit(preset *Rule) {
	r.LeavesMachine = r.LeavesMachine || preset.LeavesMachine
	r.NeverLowered = r.NeverLowered || preset.NeverLowered
	if r.Shell == "" {
		r.Shell = preset.Shell
	}
	if r.Files == nil && r.Paths == nil {
		r.Files = preset.Files
	}
}

// PresetTexts gives the YAML of each of the policy's presets as this program has it, by name.
func (p *Policy) PresetTexts() map[string]string {
	if p.Presets == nil {
		return nil
	}
	return map[string]string{codingName: codingPreset}
}

// OlderPresets names the presets of which the policy holds an older copy than this program's.
func (p *Policy) OlderPresets() (older []string) {
	for _, copied := range p.Presets {
		name, number, _ := strings.Cut(copied, "@")
		if edition, _ := strconv.Atoi(number); name == codingName && edition < codingEdition {
			older = append(older, name)
		}
	}
	return older
}

// finishDraft copies the presets in, and refuses commands and files that could not work as written.
func (p *Policy) finishDraft() (found problems) {
	p.checkCommands(&found)
	p.checkFiles(&found)
	found.addError("presets", p.copyPresets(&found))
	return found
}
