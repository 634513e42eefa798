package audit

import (
	"sync/atomic"

	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/split"
)

// maxStrays is more than a crash can leave, so the verdict is known by then.
const maxStrays = 4 * logfile.MaxCommit

// A strayLimit stops the reading of a log once it has met too many lines that do not
// follow the one before. Such lines pack to almost nothing, and each takes time to refuse.
type strayLimit struct {
	*verifier
	*logfile.Reader
	before entryHash
	strays atomic.Int64 // Add and Next run on different goroutines
}

func (p *strayLimit) Add(entry *check.Entry) {
	e, _ := entry.Link.(*Entry)
	if e == nil || !e.intact || e.previous != p.before {
		p.strays.Add(1)
	}
	if e != nil {
		p.before = e.hash
	}
	p.verifier.Add(entry)
}

func (p *strayLimit) Next() (split.Item, bool) {
	if p.strays.Load() > maxStrays {
		return split.Item{}, false
	}
	return p.Reader.Next()
}
