package gate

import (
	"os"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

// redatePayloads dates now the payloads, of every log, that a clock which was ahead
// dated later. Their retention would otherwise wait for that date.
func redatePayloads(home homedir.Dir, now int64) error {
	dirs := []homedir.Dir{home}
	retired, _ := os.ReadDir(home.Path(retiredDir))
	for _, folder := range retired {
		if folder.IsDir() {
			dirs = append(dirs, homedir.Dir(home.Path(retiredDir, folder.Name())))
		}
	}
	for _, dir := range dirs {
		for level := identity.NotSensitive; level < identity.Secret; level++ {
			buckets, err := payload.Buckets(dir, level)
			if err != nil {
				return err
			}
			for _, bucket := range buckets {
				if err := redateBucket(dir, bucket, now); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func redateBucket(dir homedir.Dir, bucket payload.Bucket, now int64) error {
	late := false
	for f, err := range bucket.Frames(dir) {
		if err != nil {
			return nil //nolint:nilerr // retention reports a damaged file, which must not stand in the way of a reset
		}
		late = late || f.At > now
	}
	if !late {
		return nil
	}
	err := bucket.Stage(dir, func(f payload.Frame) (*payload.Frame, error) {
		f.At = min(f.At, now)
		return &f, nil
	})
	if err != nil {
		return err
	}
	return bucket.Replace(dir)
}
