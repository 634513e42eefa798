package main

import (
	"fmt"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/chittest"
)

func init() { suite("history-people", findPeople) }

// findPeople times finding and erasing one person, whose calls lie all through the log.
func findPeople(b *Bench) {
	const callsEach = 10
	n := b.N(200_000)
	h := b.libraryHome("old", chittest.Thresholds+"tools: {lookup: {risk: R0_READ, subject: customer}}")
	decideAll(h.Gate(), n, governance.Allow, func(i int) gate.Request {
		return chittest.Call("lookup", fmt.Sprintf(`{"customer":"c%d"}`, i%max(n/callsEach, 1)))
	})
	h.Restart()
	b.giveVault(h)
	for _, line := range []string{"audit replay", "audit show --subject c0", "erase --subject c0 --yes"} {
		b.Report(Row{
			Name:  fmt.Sprintf("`chit %s`, %d calls about %d people", line, n, n/callsEach),
			Usage: b.Once(b.cheapChit(b.arguments(h, line)...)), MaxMiB: replayMiB,
		})
	}
}
