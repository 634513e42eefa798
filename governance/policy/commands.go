package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/governance/internal/paths"
	"github.com/chit/chit/governance/internal/shell"
	"github.com/chit/chit/identity"
)

// A CommandRule is what the policy says of a command: a band, or "deny".
type CommandRule struct {
	Risk identity.Band
	Deny bool
}

// MarshalText gives the band's name, or "deny".
func (c CommandRule) MarshalText() ([]byte, error) {
	if c.Deny {
		return []byte("deny"), nil
	}
	return c.Risk.MarshalText()
}

// UnmarshalText accepts a band's name, or "deny".
func (c *CommandRule) UnmarshalText(text []byte) error {
	*c = CommandRule{Deny: string(text) == "deny"}
	if c.Deny {
		return nil
	}
	return c.Risk.UnmarshalText(text)
}

// files holds every file tool, and commands' operands and redirections.
type files struct {
	Read  fileLists `json:"read,omitzero"`
	Write fileLists `json:"write,omitzero"`
}

type fileLists struct {
	Allow []string `json:"allow,omitzero"`
	Deny  []string `json:"deny,omitzero"`
}

// fileArgs names the arguments of a tool that the policy's files hold. Each may hold one string or a list.
type fileArgs struct {
	Read   string `json:"read,omitzero"`
	Write  string `json:"write,omitzero"`
	Search string `json:"search,omitzero"` // a folder whose files' lines it shows; the caller's if absent
	List   string `json:"list,omitzero"`   // a folder whose files' names it shows; likewise
	Glob   string `json:"glob,omitzero"`   // narrows a search or a list
	Patch  string `json:"patch,omitzero"`  // names the files that it writes, as apply_patch does
	Dir    string `json:"dir,omitzero"`    // where the tool's command line runs
}

// DeniedFiles gives the items that files denies for reading, and those that it denies only for writing.
func (p *Policy) DeniedFiles() (read, write []string) {
	if p.Files == nil {
		return nil, nil
	}
	return p.Files.Read.Deny, p.Files.Write.Deny
}

// AllowedFiles gives the items to which files confines reading or writing, or nil if it does not.
func (p *Policy) AllowedFiles(writing bool) []string {
	switch {
	case p.Files == nil:
		return nil
	case writing:
		return p.Files.Write.Allow
	}
	return p.Files.Read.Allow
}

func (p *Policy) checkCommands(found *problems) {
	for _, key := range slices.Sorted(maps.Keys(p.Commands)) {
		words, rule := strings.Fields(key), p.Commands[key]
		problem := ""
		switch {
		case len(words) == 0:
			problem = "it names no program"
		case strings.ContainsAny(key, "*?|&;<>()$`'\"\\"):
			problem = "a rule is a program and some of its words, with no wildcard, quote or operator; it covers any further words"
		case strings.Contains(words[0], "="):
			problem = "a rule starts with the program, and not with a variable"
		case strings.Contains(words[0], "/") && !rule.Deny && rule.Risk < identity.Execute:
			problem = "a program that is named by its path is never lowered"
		}
		if problem != "" {
			found.add("commands."+key, "command %q: %s", key, problem)
		}
	}
	for _, name := range p.Readers {
		if !shell.IsReader(name) {
			found.add("readers", "readers: chit cannot tell when %q only reads; give it a band under commands", name)
		}
	}
}

// checkFiles also spells $HOME as ~.
func (p *Policy) checkFiles(found *problems) {
	check := func(key string, list []string) {
		for i, item := range list {
			list[i] = paths.ExpandHome(item)
			if problem := paths.CheckItem(item); problem != "" {
				found.add(fmt.Sprintf("%s[%d]", key, i), "the path %q %s", item, problem)
			}
		}
	}
	if f := p.Files; f != nil {
		check("files.read.allow", f.Read.Allow)
		check("files.read.deny", f.Read.Deny)
		check("files.write.allow", f.Write.Allow)
		check("files.write.deny", f.Write.Deny)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		rule := p.Tools[name]
		if rule == nil {
			continue
		}
		if rule.Paths != nil {
			check("tools."+name+".paths.allow", rule.Paths.Allow)
			check("tools."+name+".paths.deny", rule.Paths.Deny)
		}
		f := rule.Files
		if f != nil && (*f == fileArgs{} || f.Glob != "" && f.Search == "" && f.List == "") {
			ruleProblems{found, name}.add(".files", "files needs read, write, search, list, patch or dir")
		}
	}
}
