package governance

import (
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/paged"
)

// everyone stands for all senders, and for all of a sender's sessions. The owner's
// settings are under it, and so is what a sender touched outside any session.
const everyone = ""

const (
	sessionTiers paged.Table[identity.Sensitivity] = "s" // by session and sender
	senderTiers  paged.Table[tierCounts]           = "S" // by sender
)

// tierCounts says how many of a sender's sessions are at each sensitivity.
type tierCounts [identity.Secret + 1]int64

func (c tierCounts) highest() identity.Sensitivity {
	level := identity.Secret
	for level > identity.NotSensitive && c[level] == 0 {
		level--
	}
	return level
}

// SessionSensitivity is the sensitivity of a request's session. One with no session takes its sender's highest.
func (s *State) SessionSensitivity(sender, session string) identity.Sensitivity {
	highest := identity.NotSensitive
	for _, who := range [...]string{sender, everyone} {
		switch most := senderTiers.Get(s.tables, who).highest(); {
		case most <= highest:
		case session == everyone:
			highest = most
		default:
			highest = max(highest, sessionTiers.Get(s.tables, session, who), sessionTiers.Get(s.tables, everyone, who))
		}
	}
	return highest
}

func (s *State) raiseSession(sender, session string, sensitivity identity.Sensitivity) {
	if old := sessionTiers.Get(s.tables, session, sender); sensitivity > old {
		sessionTiers.Put(s.tables, sensitivity, session, sender)
		s.recountTiers(sender, old, sensitivity)
	}
}

// recountTiers moves one of a sender's sessions between sensitivities.
func (s *State) recountTiers(sender string, from, to identity.Sensitivity) {
	counts := senderTiers.Get(s.tables, sender)
	counts[from]--
	counts[to]++
	counts[identity.NotSensitive] = 0
	senderTiers.Put(s.tables, counts, sender)
}

// setSession applies the owner's setting for a session, which replaces whatever raised it.
func (s *State) setSession(session string, sensitivity identity.Sensitivity) {
	for sender, old := range sessionTiers.All(s.tables, session) {
		s.recountTiers(sender[0], old, identity.NotSensitive)
	}
	sessionTiers.Delete(s.tables, session)
	s.raiseSession(everyone, session, sensitivity)
}

// raiseAllSessions gives every session the highest sensitivity that any has.
func (s *State) raiseAllSessions() { s.raiseSession(everyone, everyone, s.highestTier()) }

func (s *State) highestTier() (highest identity.Sensitivity) {
	for _, counts := range senderTiers.All(s.tables) {
		highest = max(highest, counts.highest())
	}
	return highest
}
