package gate

import (
	"context"
	"os"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

// retiredDir holds the logs that were set aside, each with its payloads.
const retiredDir = "retired"

// Retain removes the payloads that are past the policy's retention, and gives their certificates.
func (g *Gate) Retain(ctx context.Context) (certificates [][]byte, err error) {
	if err := g.Update(ctx, func(*Tx) error { return nil }); err != nil {
		return nil, err
	}
	for level := identity.NotSensitive; level < identity.Secret; level++ {
		days := int64(g.terms.Load().signedPolicy.Retention(level))
		horizon := g.options.Now().UnixMilli() - days*24*time.Hour.Milliseconds()
		buckets, err := oldBuckets(g.dir, level, horizon)
		for i := 0; err == nil && i < len(buckets); i++ {
			e := &erasure{Bucket: buckets[i], Reason: "self_enforcement"}
			certificates, err = g.erase(ctx, certificates, e, func(_ *Tx, f payload.Frame) (*payload.Frame, error) {
				if f.At > horizon {
					return &f, nil
				}
				e.add(governance.Range{First: f.First, Last: f.Last})
				return nil, nil
			})
		}
		if err == nil {
			err = g.retainRetired(ctx, level, horizon)
		}
		if err != nil {
			return certificates, err
		}
	}
	return certificates, nil
}

// retainRetired does the same for logs that were set aside, which can record no certificate.
func (g *Gate) retainRetired(ctx context.Context, level identity.Sensitivity, horizon int64) error {
	folders, _ := os.ReadDir(g.dir.Path(retiredDir))
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		dir := homedir.Dir(g.dir.Path(retiredDir, folder.Name()))
		buckets, err := oldBuckets(dir, level, horizon)
		for i := 0; err == nil && i < len(buckets); i++ {
			err = g.Update(ctx, func(*Tx) error {
				if err := buckets[i].Stage(dir, func(f payload.Frame) (*payload.Frame, error) {
					if f.At > horizon {
						return &f, nil
					}
					return nil, nil
				}); err != nil {
					return err
				}
				return buckets[i].Replace(dir)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// oldBuckets spares the lock those that hold nothing old. One that cannot be read is left for Stage to report.
func oldBuckets(dir homedir.Dir, level identity.Sensitivity, horizon int64) (old []payload.Bucket, err error) {
	buckets, err := payload.Buckets(dir, level)
	for _, b := range buckets {
		for first, err := range b.Frames(dir) {
			if err != nil || first.At <= horizon {
				old = append(old, b)
			}
			break
		}
	}
	return old, err
}
