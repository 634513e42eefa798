package governance

import (
	"fmt"
	"slices"
	"strings"
)

// A Sensitivity is how much harm data can do in the wrong hands.
type Sensitivity uint8

// The levels, ascending. From Medical up, nothing may leave the machine.
const (
	None Sensitivity = iota
	Personal
	Medical
	Financial
	Secret
)

var sensitivityNames = []string{"none", "personal", "medical", "financial", "secret"}

func (s Sensitivity) String() string { return sensitivityNames[min(s, Secret)] }

// MarshalText gives the level's name.
func (s Sensitivity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText accepts the five names in any letter case. An unknown label is never read as none.
func (s *Sensitivity) UnmarshalText(text []byte) error {
	i := slices.Index(sensitivityNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown sensitivity %.40q; the levels are %s", text, strings.Join(sensitivityNames, ", "))
	}
	*s = Sensitivity(i)
	return nil
}

// everyone stands for all senders, and for all of a sender's sessions.
const everyone = ""

// Tiers holds the level of each session, by sender. The owner's settings are
// under everyone, and so is what a sender touched outside any session.
type Tiers map[string]*senderTiers

type senderTiers struct {
	Sessions map[string]Sensitivity `json:"sessions"`
	Highest  Sensitivity            `json:"highest"`
}

// Of is the tier of a request. One with no session takes its sender's highest.
func (t Tiers) Of(sender, session string) Sensitivity {
	tier := None
	for _, s := range [...]*senderTiers{t[sender], t[everyone]} {
		switch {
		case s == nil:
		case session == everyone:
			tier = max(tier, s.Highest)
		default:
			tier = max(tier, s.Sessions[session], s.Sessions[everyone])
		}
	}
	return tier
}

func (t Tiers) raise(sender, session string, level Sensitivity) {
	if level == None {
		return
	}
	s := t[sender]
	if s == nil {
		s = &senderTiers{Sessions: map[string]Sensitivity{}}
		t[sender] = s
	}
	s.Sessions[session], s.Highest = max(s.Sessions[session], level), max(s.Highest, level)
}

// set is the owner's word on a session, which replaces whatever raised it.
func (t Tiers) set(session string, level Sensitivity) {
	for _, s := range t {
		delete(s.Sessions, session)
		s.Highest = None
		for _, other := range s.Sessions {
			s.Highest = max(s.Highest, other)
		}
	}
	t.raise(everyone, session, level)
}
