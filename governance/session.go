package governance

import (
	"github.com/chit/chit/identity"
)

// everyone stands for all senders, and for all of a sender's sessions.
const everyone = ""

// sessions holds the sensitivity of each session, by sender. The owner's settings are
// under everyone, and so is what a sender touched outside any session.
type sessions map[string]*senderSessions

type senderSessions struct {
	Sessions map[string]identity.Sensitivity `json:"sessions"`
	Highest  identity.Sensitivity            `json:"highest"`
}

// SessionSensitivity is the sensitivity of a request's session. One with no session takes its sender's highest.
func (s *State) SessionSensitivity(sender, session string) identity.Sensitivity {
	tier := identity.NotSensitive
	for _, s := range [...]*senderSessions{s.Sessions[sender], s.Sessions[everyone]} {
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

func (t sessions) raise(sender, session string, level identity.Sensitivity) {
	if level == identity.NotSensitive {
		return
	}
	s := t[sender]
	if s == nil {
		s = &senderSessions{Sessions: map[string]identity.Sensitivity{}}
		t[sender] = s
	}
	s.Sessions[session], s.Highest = max(s.Sessions[session], level), max(s.Highest, level)
}

// set is the owner's word on a session, which replaces whatever raised it.
func (t sessions) set(session string, level identity.Sensitivity) {
	for _, s := range t {
		delete(s.Sessions, session)
		s.Highest = identity.NotSensitive
		for _, other := range s.Sessions {
			s.Highest = max(s.Highest, other)
		}
	}
	t.raise(everyone, session, level)
}
