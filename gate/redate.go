package gate

import (
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
)

// redatePayloads dates now the payloads, of every log, that a clock which was ahead
// dated later. Their retention would otherwise wait for that date.
func redatePayloads(home homedir.Dir, now int64) error {
	// Retention reports what is out of reach or damaged, which must not stand in the way of a reset.
	folders, _ := logFolders(home)
	for _, dir := range folders {
		for level := identity.NotSensitive; level < identity.Secret; level++ {
			buckets, _ := store.Buckets(dir, level)
			for _, bucket := range buckets {
				if err := redateBucket(dir, bucket, now); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func redateBucket(dir homedir.Dir, bucket store.Bucket, now int64) error {
	late := false
	for f, err := range bucket.Frames(dir) {
		if err != nil {
			return nil // it is damaged
		}
		late = late || f.At > now
	}
	if !late {
		return nil
	}
	_, err := bucket.Stage(dir, func(f *payload.Frame) *payload.Frame {
		dated := *f
		dated.At = min(f.At, now)
		return &dated
	})
	if err != nil {
		return err
	}
	return bucket.Replace(dir)
}
