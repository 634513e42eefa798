package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
)

// MaxAuthority is the longest that a grant, token or approval can be in force.
const MaxAuthority = 24 * time.Hour

// LocalSender is whoever opens the home directly. It has the owner's role unless the policy says otherwise.
const LocalSender = "local"

// RunTool is the name under which `chit run` asks.
const RunTool = "run"

// A Policy is the owner's rules. In YAML and JSON a member is required unless its tag lets it be omitted.
type Policy struct {
	identity.Thresholds
	Tools map[string]*Rule `json:"tools,omitempty"`
	// Senders admits callers of the daemon. Sealing replaces their names with pseudonyms.
	Senders     map[string]Role `json:"senders,omitempty"`
	Quorum      *Quorum         `json:"quorum,omitzero"`
	ApprovalTTL Duration        `json:"approval_ttl,omitzero"`
	// HostPromptUpTo is the highest band that a host's own prompt may approve, unsigned.
	HostPromptUpTo *identity.Band               `json:"host_prompt_up_to,omitzero"`
	RetentionDays  map[identity.Sensitivity]int `json:"retention_days,omitempty"`
	EVM            *evm.Policy                  `json:"evm,omitzero"`

	// These came with version 2.
	Mode     mode                   `json:"mode,omitzero"` // enforce, the default, or observe
	Presets  Names                  `json:"presets,omitzero"`
	Commands map[string]CommandRule `json:"commands,omitzero"`
	Readers  Names                  `json:"readers,omitzero"` // programs that are R0 where they only read
	Files    *files                 `json:"files,omitzero"`

	source *source // if it was read from YAML
}

type mode string

var modeNames = []string{"enforce", "observe"}

func (m *mode) UnmarshalText(text []byte) error {
	*m = mode(text)
	if !slices.Contains(modeNames, string(text)) {
		return fmt.Errorf("unknown mode %.40q; the modes are enforce and observe", text)
	}
	return nil
}

// Observes reports whether the gate only watches, letting some calls run that it would have stopped.
func (p *Policy) Observes() bool { return p.Mode == "observe" }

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
	*r = Role(text)
	if !slices.Contains(roleNames, string(text)) {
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

// ApprovalLifetime is how long a call waits for approval, and an approval for its use.
func (p *Policy) ApprovalLifetime() time.Duration {
	if p.ApprovalTTL == 0 {
		return time.Hour
	}
	return time.Duration(p.ApprovalTTL)
}

// Retention is how many days payloads of a sensitivity are kept.
func (p *Policy) Retention(s identity.Sensitivity) int {
	if days, ok := p.RetentionDays[s]; ok {
		return days
	}
	return [...]int{365, 90, 30, 30, 7}[s] // Motebit's defaults
}

// ApprovalsNeeded is how many people must approve a call in a band.
func (p *Policy) ApprovalsNeeded(risk identity.Band) int {
	if p.NeedsQuorum(risk) {
		return p.Quorum.Threshold
	}
	return 1
}

// NeedsQuorum reports whether a band is the quorum's to approve.
func (p *Policy) NeedsQuorum(risk identity.Band) bool {
	return p.Quorum != nil && risk >= p.Quorum.RiskFloor
}

// Check refuses a policy that contradicts itself. It changes nothing. Every sealed
// policy must go on passing it, so a new demand belongs in [Policy.CheckDraft].
func (p *Policy) Check() error { return p.source.report(p.contradictions()) }

func (p *Policy) contradictions() (found problems) {
	if p.source.isWhole("max_risk_auto", "require_approval_above", "deny_above") {
		found.addError("deny_above", p.Thresholds.Check())
	}
	found.addError("quorum", p.Quorum.check())
	found.addError("evm", p.EVM.Validate())
	if p.HostPromptUpTo != nil && *p.HostPromptUpTo >= identity.Money {
		found.add("host_prompt_up_to", "host_prompt_up_to cannot be R4_MONEY: money always needs a signature")
	}
	if _, blank := p.Senders[""]; blank {
		found.add("senders.", "a sender needs a name; whoever opens the home directly is called local")
	}
	for s := identity.NotSensitive; s <= identity.Secret; s++ {
		days, ceiling := p.Retention(s), retentionCeiling(s)
		if days < 0 || days > ceiling {
			found.add("retention_days."+s.String(), "retention_days for %s is %d; it may be from 0 to %d", s, days, ceiling)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		p.Tools[name].check(ruleProblems{&found, name})
	}
	return found
}

// maxRetention stands for no ceiling: a century, in days.
const maxRetention = 36_500

func retentionCeiling(s identity.Sensitivity) int {
	if days, limited := s.RetentionCeiling(); limited {
		return days
	}
	return maxRetention
}

// RenameSenders gives a copy of the policy in which each sender has another name, as sealing gives each its pseudonym.
func (p *Policy) RenameSenders(rename func(string) string) Policy {
	renamed := *p
	renamed.Senders, renamed.Tools = map[string]Role{}, maps.Clone(p.Tools)
	for name, role := range p.Senders {
		renamed.Senders[rename(name)] = role
	}
	for tool, rule := range p.Tools {
		if rule == nil || rule.Senders == nil {
			continue
		}
		copied := *rule
		copied.Senders = Names{}
		for _, name := range rule.Senders {
			copied.Senders = append(copied.Senders, rename(name))
		}
		renamed.Tools[tool] = &copied
	}
	return renamed
}
