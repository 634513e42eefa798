package audit

import (
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
)

// A handover is the owner's account of a break in a home's history, with the entry that first holds it.
type handover struct {
	*governance.Handover
	index int64
}

// handovers are those of one log, in order.
type handovers struct {
	list   []handover
	before *governance.Verified
	// lostEarlier is when entries of an earlier log were last lost, as the order that opens this one says.
	lostEarlier int64
}

// note takes the governance that is in force after an entry.
func (all *handovers) note(e *Entry, gov *governance.Verified) {
	if e.Index == 1 && e.Command != nil && e.Command.Carried != nil {
		all.lostEarlier = e.Command.Carried.LostAt
	}
	if gov == all.before {
		return
	}
	if h := gov.NewHandover(all.before); h != nil {
		all.list = append(all.list, handover{h, e.Index})
	}
	all.before = gov
}

// report says what a valid log follows. A loss leaves it unproven, so that it never passes for a whole one.
func (all *handovers) report(c *check.Run) {
	var lost []*governance.Handover
	for _, h := range all.list {
		if h.index == 0 && h.Log != "" {
			c.Detail("follows", h.Handover)
			c.Fact("follows", "log %.80s, of which %d entries were sound", h.Log, h.Entries)
		}
		if h.Lost {
			lost = append(lost, h.Handover)
			c.NotProved(codeEntriesLost, "ask the owner for the files that were kept, or for a later backup",
				"entries are lost, as the owner signed in entry %d after a %.20s: %s", h.index, h.Cause, h.DescribeLoss())
		}
	}
	if all.lostEarlier != 0 {
		c.Detail("lost_earlier", all.lostEarlier)
		c.Fact("earlier loss", "a log that came before this one lost entries, as the owner signed at %s", check.Time(all.lostEarlier))
	}
	if lost != nil {
		c.Detail("lost", lost)
	}
}

// explain adds to the verdict on a log that fails a checkpoint, which may be from the entries that the owner says are lost.
func (all *handovers) explain(c *check.Run) {
	for _, h := range all.list {
		if h.Lost && h.index > 0 && len(c.Errors) > 0 {
			switch c.Errors[0].Code {
			case "log_cut", "log_forked", "rolled_back", "forked":
				c.Errors[0].Hint = "the owner signed that these were lost: " + h.DescribeLoss() + "; keep the checkpoint that you hold"
			}
		}
	}
}

const codeEntriesLost = "entries_lost"
