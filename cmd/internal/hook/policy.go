package hook

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
)

// These edit a policy's text in place, since it is the owner's, comments and all.
// The text must be a valid policy.

// SetPromptBand sets host_prompt_up_to.
func SetPromptBand(policy []byte, band identity.Band) []byte {
	const name = "host_prompt_up_to"
	root := parseYAML(policy)
	if _, value := lookUp(root, name); value != nil {
		at := offset(policy, value)
		return slices.Concat(policy[:at], bytes.Replace(policy[at:], []byte(value.Value), []byte(band.String()), 1))
	}
	key, _ := lookUp(root, "deny_above")
	return insertBefore(policy, root, key, name+": "+band.String())
}

// Protect keeps the tools that write files away from a path. It names those
// that the policy lets run unasked and gives no deny list to add it to.
func Protect(policy []byte, rules *policy.Policy, path string) (_ []byte, unguarded []string) {
	read, write := rules.DeniedFiles()
	covers := func(item string) bool {
		return item == path || strings.HasPrefix(item, ".") && strings.Contains(filepath.ToSlash(path)+"/", "/"+item+"/")
	}
	if rules.Files != nil && !slices.ContainsFunc(slices.Concat(read, write), covers) {
		policy = addItem(policy, []string{"files", "write", "deny"}, string(canon.String(path)), "[]")
	}
	for _, tool := range editors() {
		rule := governance.Draft(rules).Rule(tool)
		if rules.Files != nil && (rule.Paths != nil || slices.ContainsFunc(rule.Parts, namesFiles)) {
			continue
		}
		_, list := lookUp(parseYAML(policy), "tools", tool, "paths", "deny")
		switch {
		case list == nil || len(list.Content) == 0:
			if rule.Listed() && !rule.Deny && rule.Risk <= rules.RequireApprovalAbove {
				unguarded = append(unguarded, tool)
			}
		case !slices.ContainsFunc(list.Content, func(item *yaml.Node) bool { return covers(item.Value) }):
			policy = insertBefore(policy, list, list.Content[0], string(canon.String(path)))
		}
	}
	return policy, unguarded
}

func namesFiles(rule *policy.Rule) bool { return rule.Files != nil }

// AllowWriting adds a folder to files.write.allow, if the policy confines writing.
func AllowWriting(text []byte, rules *policy.Policy, dir string) []byte {
	if allowed := rules.AllowedFiles(true); allowed == nil || slices.Contains(allowed, dir) {
		return text
	}
	return addItem(text, []string{"files", "write", "allow"}, string(canon.String(dir)), "[]")
}

// addItem adds to the list or mapping under some keys, and adds whichever of those are missing. Its brackets are [] or {}.
func addItem(text []byte, keys []string, item, brackets string) []byte {
	from := func(i int) string {
		nested := brackets[:1] + item + brackets[1:]
		for _, name := range slices.Backward(keys[i+1:]) {
			nested = "{" + name + ": " + nested + "}"
		}
		return keys[i] + ": " + nested
	}
	parent := parseYAML(text)
	for i, name := range keys {
		key, value := lookUp(parent, name)
		switch {
		case value == nil && i == 0:
			key, _ = lookUp(parent, "deny_above")
			if len(keys) == 1 && parent.Style&yaml.FlowStyle == 0 { // one to a line, since there may be many
				return insertBefore(text, parent, key, name+":"+lineEnd(text)+strings.Repeat(" ", key.Column+1)+item)
			}
			return insertBefore(text, parent, key, from(i))
		case value == nil:
			return insertBefore(text, parent, parent.Content[0], from(i))
		case len(value.Content) == 0: // it is blank, [] or {}
			at := offset(text, key)
			empty := regexp.MustCompile(`^[^:]*:[ \t]*(\[\s*\]|\{\s*\}|null|~)?`).Find(text[at:])
			return slices.Concat(text[:at], []byte(from(i)+" "), text[at+len(empty):])
		}
		parent = value
	}
	return insertBefore(text, parent, parent.Content[0], item)
}

func lineEnd(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func parseYAML(text []byte) *yaml.Node {
	var document yaml.Node
	_ = yaml.Unmarshal(text, &document) // the caller has parsed it once already
	return document.Content[0]
}

func lookUp(node *yaml.Node, path ...string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value != path[0] {
			continue
		}
		if len(path) > 1 {
			return lookUp(pair[1], path[1:]...)
		}
		return pair[0], pair[1]
	}
	return nil, nil
}

// offset finds a node, whose column counts characters.
func offset(text []byte, node *yaml.Node) int {
	at := 0
	for range node.Line - 1 {
		at += bytes.IndexByte(text[at:], '\n') + 1
	}
	for range node.Column - 1 {
		_, n := utf8.DecodeRune(text[at:])
		at += n
	}
	return at
}

// insertBefore adds an item to a list or mapping, written as its neighbour is.
func insertBefore(text []byte, parent, neighbour *yaml.Node, item string) []byte {
	at, separator := offset(text, neighbour), []byte(", ")
	if parent.Style&yaml.FlowStyle == 0 {
		start := bytes.LastIndexByte(text[:at], '\n') + 1
		separator = append([]byte(lineEnd(text)), text[start:at]...)
	}
	return slices.Concat(text[:at], []byte(item), separator, text[at:])
}
