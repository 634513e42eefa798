package gate

import (
	"os"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
)

// dropUncommitted removes the payloads that a failed or killed commit, of any process, left for the
// entries from size on. It must come before those numbers are used again, by calls that an
// erasure would take for the payloads' own.
func (g *Gate) dropUncommitted(size int64) error {
	end := size + logfile.MaxCommit
	for level := identity.NotSensitive; level < identity.Secret; level++ {
		for bucket := store.BucketOf(level, size); bucket.First < end; bucket.First += payload.BucketSize {
			// A folder that is out of reach stops only what must be stored in it, and never a disarming.
			if _, err := os.Stat(bucket.Path(g.dir)); err != nil {
				continue
			}
			if err := bucket.DropFrom(g.dir, size); err != nil {
				return err
			}
		}
	}
	g.droppedUpTo = store.BucketOf(identity.NotSensitive, end-1).Last() + 1
	return nil
}

// mayHoldUncommitted reports whether the next commit could reach a bucket that has not been looked at.
func (g *Gate) mayHoldUncommitted(size int64) bool { return size+logfile.MaxCommit > g.droppedUpTo }
