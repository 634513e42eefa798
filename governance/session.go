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
	highest := identity.NotSensitive
	for _, known := range [...]*senderSessions{s.Sessions[sender], s.Sessions[everyone]} {
		switch {
		case known == nil:
		case session == everyone:
			highest = max(highest, known.Highest)
		default:
			highest = max(highest, known.Sessions[session], known.Sessions[everyone])
		}
	}
	return highest
}

func (all sessions) raise(sender, session string, sensitivity identity.Sensitivity) {
	if sensitivity == identity.NotSensitive {
		return
	}
	s := all[sender]
	if s == nil {
		s = &senderSessions{Sessions: map[string]identity.Sensitivity{}}
		all[sender] = s
	}
	s.Sessions[session] = max(s.Sessions[session], sensitivity)
	s.Highest = max(s.Highest, sensitivity)
}

// set applies the owner's setting for a session, which replaces whatever raised it.
func (all sessions) set(session string, sensitivity identity.Sensitivity) {
	for _, s := range all {
		delete(s.Sessions, session)
		s.Highest = identity.NotSensitive
		for _, other := range s.Sessions {
			s.Highest = max(s.Highest, other)
		}
	}
	all.raise(everyone, session, sensitivity)
}
