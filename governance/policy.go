package governance

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
)

// MaxAuthority is the longest that a grant, token or approval can be in force.
const MaxAuthority = 24 * time.Hour

// LocalSender is whoever opens the home directly. It has the owner's role unless the policy says otherwise.
const LocalSender = "local"

// A Policy is the owner's rules. In YAML and JSON a member is required unless its tag lets it be omitted.
type Policy struct {
	identity.Thresholds
	Tools map[string]*Rule `json:"tools,omitempty"`
	// Senders admits callers of the daemon. Sealing replaces their names with pseudonyms.
	Senders     map[string]Role `json:"senders,omitempty"`
	Quorum      *Quorum         `json:"quorum,omitzero"`
	ApprovalTTL Duration        `json:"approval_ttl,omitzero"`
	// HostPromptUpTo is the highest band that a host's own prompt may approve, unsigned.
	HostPromptUpTo *identity.Band      `json:"host_prompt_up_to,omitzero"`
	RetentionDays  map[Sensitivity]int `json:"retention_days,omitempty"`
	EVM            *evm.Policy         `json:"evm,omitzero"`

	patterns []pattern           // by risk and then length, since the guards of the last to match count
	exact    map[string]*Rule    // all that applies to each name that is listed exactly
	folded   map[string][]string // exact names, by their lower case
}

// A Rule says what one tool, or each tool that matches a pattern, may do.
type Rule struct {
	Risk         identity.Band `json:"risk"`
	Deny         bool          `json:"deny,omitzero"`
	OwnerOnly    bool          `json:"owner_only,omitzero"`
	Paths        *PathGuard    `json:"paths,omitzero"`
	Hosts        *HostGuard    `json:"hosts,omitzero"`
	Amount       string        `json:"amount,omitzero"`       // the argument that holds millionths of a dollar
	Counterparty string        `json:"counterparty,omitzero"` // the argument that names who is paid
	// Sensitivity is the tier to which a call raises its session.
	Sensitivity   Sensitivity `json:"sensitivity,omitzero"`
	LeavesMachine bool        `json:"leaves_machine,omitzero"`
	Memory        bool        `json:"memory,omitzero"` // it writes the agent's memory

	unlisted bool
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

// A Quorum asks for several approvers at or above a band. Sealing copies it,
// without the keys, into the owner's identity file.
type Quorum struct {
	Threshold int                     `json:"threshold"`
	Approvers map[string]identity.Key `json:"approvers"`
	RiskFloor identity.Band           `json:"risk_floor,omitzero"`
}

// A Role is what a sender may ask for.
type Role string

// The roles. Only RoleOwner may ask for owner-only tools.
const (
	RoleOwner   Role = "owner"
	RoleGuest   Role = "guest"
	RoleBlocked Role = "blocked"
)

var roleNames = []string{"owner", "guest", "blocked"}

// UnmarshalText accepts the three roles alone.
func (r *Role) UnmarshalText(text []byte) error {
	if *r = Role(text); !slices.Contains(roleNames, string(text)) {
		return fmt.Errorf("unknown role %.40q; the roles are %s", text, strings.Join(roleNames, ", "))
	}
	return nil
}

// A Duration is written as in "90s", "15m" or "1h".
type Duration time.Duration

// MarshalText spells d as Go does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText accepts a positive duration of at most MaxAuthority.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < time.Millisecond || parsed > MaxAuthority {
		return fmt.Errorf("%.40q is not a duration such as 15m, of at most 24h", text)
	}
	*d = Duration(parsed)
	return nil
}

// Role gives a sender's role. One that is not listed is blocked.
func (p *Policy) Role(sender string) Role {
	if role, ok := p.Senders[sender]; ok {
		return role
	}
	if sender == LocalSender {
		return RoleOwner
	}
	return RoleBlocked
}

func (p *Policy) approvalTTL() int64 {
	if p.ApprovalTTL == 0 {
		return time.Hour.Milliseconds()
	}
	return time.Duration(p.ApprovalTTL).Milliseconds()
}

// Retention is how many days payloads of a level are kept.
func (p *Policy) Retention(level Sensitivity) int {
	if days, ok := p.RetentionDays[level]; ok {
		return days
	}
	return [...]int{365, 90, 30, 30, 7}[level] // Motebit's defaults
}

// ApprovalsNeeded is how many people must approve a call in a band.
func (p *Policy) ApprovalsNeeded(risk identity.Band) int {
	if q := p.Quorum; q != nil && risk >= q.RiskFloor {
		return q.Threshold
	}
	return 1
}

// Check refuses a policy that contradicts itself, and readies it for deciding.
func (p *Policy) Check() error {
	problems := []error{p.Thresholds.Check(), p.Quorum.check(), p.EVM.Validate()}
	if p.HostPromptUpTo != nil && *p.HostPromptUpTo >= identity.Money {
		problems = append(problems, errors.New("host_prompt_up_to cannot be R4_MONEY: money always needs a signature"))
	}
	if _, blank := p.Senders[""]; blank {
		problems = append(problems, errors.New("a sender needs a name; whoever opens the home directly is called local"))
	}
	for level := None; level <= Secret; level++ {
		if days, ceiling := p.Retention(level), retentionCeiling(level); days < 0 || days > ceiling {
			problems = append(problems, fmt.Errorf("retention_days for %s is %d; it may be from 0 to %d", level, days, ceiling))
		}
	}
	p.patterns, p.exact, p.folded = nil, map[string]*Rule{}, map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		rule := p.Tools[name]
		if err := rule.check(name); err != nil {
			problems = append(problems, fmt.Errorf("tool %q: %w", name, err))
		} else if parts := strings.Split(name, "*"); len(parts) > 1 {
			p.patterns = append(p.patterns, pattern{parts, rule})
		} else {
			p.exact[name] = new(p.resolve(name))
			p.folded[strings.ToLower(name)] = append(p.folded[strings.ToLower(name)], name)
		}
	}
	slices.SortStableFunc(p.patterns, func(a, b pattern) int {
		return cmp.Or(cmp.Compare(a.rule.Risk, b.rule.Risk), cmp.Compare(a.length(), b.length()))
	})
	return errors.Join(problems...)
}

func (q *Quorum) check() error {
	if q == nil {
		return nil
	}
	distinct := map[identity.Key]bool{}
	for _, key := range q.Approvers {
		distinct[key] = true
	}
	if q.Threshold < 1 || q.Threshold > len(distinct) || len(distinct) < len(q.Approvers) {
		return fmt.Errorf("the quorum needs %d approvers, each with a key of their own, and lists %d keys", q.Threshold, len(distinct))
	}
	return nil
}

func (r *Rule) check(name string) error {
	switch {
	case r == nil || name == "":
		return errors.New("it needs a name and a risk")
	case strings.ContainsAny(name, "?[]{}|^$"):
		return errors.New("the only wildcard in a name is *")
	case strings.ContainsAny(name, ",()"):
		return errors.New("a rule has one name or pattern, which is matched against the tool's name and not its arguments")
	case strings.TrimSpace(name) != name || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return errors.New("a name with an invisible character, or a space at either end, can match no tool")
	case r.Counterparty != "" && r.Amount == "":
		return errors.New("counterparty means nothing without amount")
	case r.Paths != nil && len(r.Paths.Arg) == 0, r.Hosts != nil && len(r.Hosts.Arg) == 0:
		return errors.New("a guard's arg must name an argument")
	}
	if r.Hosts != nil {
		for _, host := range r.Hosts.Allow {
			if host == "" || host != "*" && strings.ContainsAny(host, "/*@ ,") {
				return fmt.Errorf("%q is not a host; write example.com, which covers its subdomains too", host)
			}
		}
	}
	if r.Paths != nil {
		for _, path := range slices.Concat(r.Paths.Allow, r.Paths.Deny) {
			if path == "" || path != "*" && strings.Contains(path, "*") {
				return fmt.Errorf("%q is not a path; name a file or folder, which covers all below it, or * alone for any", path)
			}
		}
	}
	return nil
}
