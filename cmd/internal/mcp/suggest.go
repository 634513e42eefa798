package mcp

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/printable"
)

// A Suggestion is a draft of the rule for one tool.
type Suggestion struct {
	Tool          string        `json:"tool"`
	Risk          identity.Band `json:"risk"`
	LeavesMachine bool          `json:"leaves_machine,omitzero"`
	Why           string        `json:"why"`
	Description   string        `json:"description,omitzero"`
	// Guards are lines that the owner may complete, for arguments that look like paths, URLs or payments.
	Guards []string `json:"guards,omitempty"`
}

// Suggest reaches a server, lists its tools and drafts a rule for each. It calls none of them.
func Suggest(ctx context.Context, name string, server Server, stderr io.Writer) ([]Suggestion, error) {
	tools, err := listTools(ctx, server, stderr)
	if err != nil {
		return nil, err
	}
	byName := map[string]Suggestion{}
	for _, t := range tools {
		// A star in a name would make the rule a pattern, and cover other tools.
		redacted := redact.Text(t.name, redact.All)
		if !isPlainName(t.name) || strings.ContainsAny(t.name, `*?[]{}|^$"\`) || len(t.name) > 128 || redacted != t.name {
			fmt.Fprintf(stderr, "chit: left out a tool whose name cannot be a rule's: %s\n", printable.Clip(redacted, 60))
			continue
		}
		s := t.suggest(name)
		if s.Risk >= byName[s.Tool].Risk {
			byName[s.Tool] = s
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Suggestion) int { return strings.Compare(a.Tool, b.Tool) }), nil
}

func (t tool) suggest(server string) Suggestion {
	summary, _, _ := strings.Cut(strings.TrimSpace(redact.Text(t.description, redact.All)), "\n")
	s := Suggestion{Tool: policyName(server, t.name), LeavesMachine: t.openWorld, Description: printable.Clip(summary, 100)}
	s.Risk, s.Why = policy.GuessRisk(t.name)
	switch {
	case t.floor > s.Risk:
		s.Risk, s.Why = t.floor, "the server's hints raise it"
	case t.readOnly && s.Risk > identity.Read:
		s.Why += "; the server calls it read-only, which you may choose to believe"
	}
	var conditions []string
	required := map[string]bool{}
	for _, name := range t.input.Get("required").Items() {
		required[name.Text()] = true
	}
	for member, property := range t.input.Get("properties").Doc().Members() {
		arg, optional := member.Text(), ""
		if !required[arg] {
			optional = ", optional: true"
		}
		switch lower := strings.ToLower(arg); {
		case !isPlainName(arg) || strings.ContainsAny(arg, `.,:#[]{}"'*&!|>%@?`+"`"):
		case s.Risk == identity.Money && strings.Contains(lower, "amount"):
			s.Guards = append(s.Guards, "amount: {arg: "+arg+", unit: dollars}  # or cents, or micro")
		case s.Risk == identity.Money && slices.Contains([]string{"to", "payee", "recipient", "destination"}, lower):
			s.Guards = append(s.Guards, "counterparty: "+arg+"  # with amount")
		case !takesText(property.Doc()):
		case namesPath(arg), mentionsFiles(t.name) && (lower == "source" || lower == "destination"):
			conditions = append(conditions, "  - {arg: "+arg+", paths: [/a/folder]"+optional+"}")
		case strings.HasSuffix(lower, "url") || strings.HasSuffix(lower, "urls"):
			conditions, s.LeavesMachine = append(conditions, "  - {arg: "+arg+", hosts: [example.com]"+optional+"}"), true
		}
	}
	if conditions != nil {
		s.Guards = slices.Concat(s.Guards, []string{"require:"}, conditions)
	}
	return s
}

func namesPath(arg string) bool {
	word := strings.TrimSuffix(strings.ToLower(arg), "s")
	path := strings.HasSuffix(word, "path") && !slices.Contains([]string{"xpath", "jsonpath", "json_path"}, word)
	return path || slices.Contains([]string{"file", "filename", "file_name", "dir", "directory", "folder"}, word)
}

func mentionsFiles(tool string) bool {
	return strings.Contains(strings.ToLower(tool), "file") || strings.Contains(strings.ToLower(tool), "director")
}

// takesText reports whether an argument may be a string or a list of them. A guard on any other would deny every call.
func takesText(schema canon.Doc) bool {
	if schema.Get("type").Is("array") {
		schema = schema.Get("items").Doc()
	}
	return schema.Get("type").Kind() != '"' || schema.Get("type").Is("string")
}

// YAML gives the rule as it goes under a policy's tools.
func (s Suggestion) YAML() string {
	var text strings.Builder
	if s.Description != "" {
		fmt.Fprintf(&text, "  # %s\n", s.Description)
	}
	fmt.Fprintf(&text, "  \"%s\":\n    risk: %s  # %s\n", s.Tool, s.Risk, s.Why)
	if s.LeavesMachine {
		text.WriteString("    leaves_machine: true\n")
	}
	for _, guard := range s.Guards {
		fmt.Fprintf(&text, "    # %s\n", guard)
	}
	return text.String()
}
