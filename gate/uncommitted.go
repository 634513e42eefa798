package gate

import (
	"os"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
)

// bucketSizes holds the sizes at which the latest buckets were found to hold nothing that the log lacks.
type bucketSizes map[store.Bucket]int64

func sizeOf(dir homedir.Dir, bucket store.Bucket) int64 {
	info, err := os.Stat(bucket.Path(dir))
	if err != nil {
		return 0
	}
	return info.Size()
}

func (s bucketSizes) note(dir homedir.Dir, bucket store.Bucket) { s[bucket] = sizeOf(dir, bucket) }

// dropUncommitted removes the payloads that a failed or killed commit, of any process, left for the
// entries from size on. It must come before those numbers are used again, by calls that an
// erasure would take for the payloads' own.
func (g *Gate) dropUncommitted(size int64) error {
	checked := bucketSizes{}
	for level := identity.NotSensitive; level < identity.Secret; level++ {
		for bucket := store.BucketOf(level, size); bucket.First < size+logfile.MaxCommit; bucket.First += payload.BucketSize {
			checked.note(g.dir, bucket)
			if checked[bucket] == 0 || checked[bucket] == g.bucketSizes[bucket] {
				continue
			}
			if err := bucket.DropFrom(g.dir, size); err != nil {
				return err
			}
			checked.note(g.dir, bucket)
		}
	}
	g.bucketSizes = checked
	return nil
}
