package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/identity"
)

// A Rule says what one tool, or each tool that matches a pattern, may do.
type Rule struct {
	Risk         identity.Band `json:"risk"`
	Deny         bool          `json:"deny,omitzero"`
	OwnerOnly    bool          `json:"owner_only,omitzero"`
	Paths        *PathGuard    `json:"paths,omitzero"`
	Hosts        *HostGuard    `json:"hosts,omitzero"`
	Amount       string        `json:"amount,omitzero"`       // the argument that holds it, in Unit
	Counterparty string        `json:"counterparty,omitzero"` // the argument that names who is paid
	// Sensitivity is what a call raises its session's sensitivity to.
	Sensitivity   identity.Sensitivity `json:"sensitivity,omitzero"`
	LeavesMachine bool                 `json:"leaves_machine,omitzero"`
	Memory        bool                 `json:"memory,omitzero"` // it writes the agent's memory

	// These came with version 2. An argument is named by a dotted path.
	Shell   string       `json:"shell,omitzero"`   // the argument that holds a command line
	Require []*Condition `json:"require,omitzero"` // each must hold
	Only    Names        `json:"only,omitzero"`    // any other argument denies
	Cases   []*Case      `json:"cases,omitzero"`
	Unit    unit         `json:"unit,omitzero"`    // micro, the default, cents or dollars; YAML has it inside amount
	Subject string       `json:"subject,omitzero"` // the argument that says whom the call is about
	Limits  *limits      `json:"limits,omitzero"`  // PerCall and PerDay, in millionths of a dollar
	Senders Names        `json:"senders,omitzero"` // the only ones who may ask; sealing replaces them with pseudonyms
	Rate    *rate        `json:"rate,omitzero"`    // so many Calls Per stretch of time

	Files *fileArgs `json:"files,omitzero"` // the arguments that the policy's files hold
	// NeverLowered holds a command line to denials and higher bands alone.
	NeverLowered bool `json:"never_lowered,omitzero"`

	// The rest is what a lookup adds. Under version 2 it gives each rule that applies in Parts, with its
	// Name, and beside them their sum: the highest band, every flag, and the last guard of each sort.
	// Lookups share the parts, so copy one before changing it.
	Parts []*Rule `json:"-"`
	Name  string  `json:"-"`
	// Floor is the band below which no case or command rule takes a call.
	Floor identity.Band `json:"-"`
	// Unlisted marks what a lookup gives for a tool that no name or pattern covers.
	Unlisted bool `json:"-"`
}

// A PathGuard confines arguments that name files.
type PathGuard struct {
	Arg   Names    `json:"arg"`
	Allow []string `json:"allow"`
	Deny  []string `json:"deny,omitempty"`
	// Default is the path that the tool uses when the argument is absent.
	Default string `json:"default,omitzero"`
	// Recursive marks a tool that also reaches everything below the path.
	Recursive bool `json:"recursive,omitzero"`
}

// A HostGuard confines arguments that hold URLs.
type HostGuard struct {
	Arg   Names    `json:"arg"`
	Allow []string `json:"allow"`
}

// Names are argument names. One may be written without a list.
type Names []string

// UnmarshalJSON reads a name or a list of them.
func (n *Names) UnmarshalJSON(text []byte) error {
	if len(text) > 0 && text[0] == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(n))
}

func (r *Rule) check(found ruleProblems) {
	switch name := found.tool; {
	case r == nil || name == "":
		found.add("", "it needs a name and a risk")
		return
	case strings.ContainsAny(name, "?[]{}|^$"):
		found.add(".name", "the only wildcard in a name is *")
	case strings.ContainsAny(name, ",()"):
		found.add(".name", "a rule has one name or pattern, which is matched against the tool's name and not its arguments")
	case isUnmatchable(name):
		found.add(".name", "a name with an invisible character, or a space at either end, can match no tool")
	}
	if r.Counterparty != "" && r.Amount == "" {
		found.add(".amount", "counterparty means nothing without amount")
	}
	for i, c := range r.Cases {
		if c == nil || len(c.When) == 0 || c.Deny == (c.Risk != nil) {
			found.add(fmt.Sprintf(".cases[%d]", i), "a case needs conditions under when, and either a risk or deny: true")
		}
	}
	if slices.Contains(r.Conditions(), nil) {
		found.add("", "a condition is empty")
	}
	if r.Hosts != nil {
		if len(r.Hosts.Arg) == 0 {
			found.add(".hosts.arg", "a guard's arg must name an argument")
		}
		found.checkItems(".hosts.allow", r.Hosts.Allow, checkHostForm)
	}
	if r.Paths != nil {
		if len(r.Paths.Arg) == 0 {
			found.add(".paths.arg", "a guard's arg must name an argument")
		}
		found.checkItems(".paths.allow", r.Paths.Allow, checkPathForm)
		found.checkItems(".paths.deny", r.Paths.Deny, checkPathForm)
	}
}

func isUnmatchable(name string) bool {
	return strings.TrimSpace(name) != name || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) })
}

func checkHostForm(host string) error {
	if host == "" || host != "*" && strings.ContainsAny(host, "/*@ ,") {
		return fmt.Errorf("%q is not a host; write example.com, which covers its subdomains too", host)
	}
	return nil
}

func checkPathForm(path string) error {
	if path == "" || path != "*" && strings.Contains(path, "*") {
		return fmt.Errorf("%q is not a path; name a file or folder, which covers all below it, or * alone for any", path)
	}
	return nil
}

// Listed reports whether a name or pattern of the policy covers the tool.
func (r Rule) Listed() bool { return !r.Unlisted }

// Each gives the rules whose guards all apply: the Parts of a lookup, or else the rule itself.
func (r *Rule) Each() []*Rule {
	if r.Parts != nil {
		return r.Parts
	}
	return []*Rule{r}
}

// Key names the rule, or something in it, as logs and messages do: Key("cases", 0) is "tools.NAME.cases[0]".
func (r *Rule) Key(path ...any) string {
	key := "tools." + r.Name
	for _, step := range path {
		switch step := step.(type) {
		case int:
			key += "[" + strconv.Itoa(step) + "]"
		case string:
			key += "." + step
		}
	}
	return key
}

// CaseAmong finds the rule's case among the keys of those that a call matched, or gives nil.
func (r *Rule) CaseAmong(keys string) *Case {
	for i, c := range r.Cases {
		if keys != "" && slices.Contains(strings.Split(keys, ","), r.Key("cases", i)) {
			return c
		}
	}
	return nil
}

// StatesUnit reports whether the rule says what its amount counts, by a unit or by the argument's name.
func (r Rule) StatesUnit() bool {
	return r.Unit != "" || strings.HasSuffix(strings.TrimSuffix(strings.ToLower(r.Amount), "s"), "micro")
}

// Conditions lists those of require, and then those of each case.
func (r *Rule) Conditions() []*Condition {
	conditions := slices.Clone(r.Require)
	for _, c := range r.Cases {
		if c != nil {
			conditions = append(conditions, c.When...)
		}
	}
	return conditions
}
