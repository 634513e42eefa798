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

// Retain removes the payloads that are past the policy's retention, and gives their certificates, even if it then fails.
func (g *Gate) Retain(ctx context.Context) (certificates [][]byte, err error) {
	if err := g.check(ctx); err != nil {
		return nil, err
	}
	return g.retainAt(ctx, g.options.Now().UnixMilli())
}

func (g *Gate) retainAt(ctx context.Context, now int64) (certificates [][]byte, err error) {
	for level := identity.NotSensitive; level < identity.Secret; level++ {
		days := int64(g.config.Load().gov.Retention(level))
		cutoff := now - days*24*time.Hour.Milliseconds()
		buckets, err := oldBuckets(g.dir, level, cutoff, now)
		if err != nil {
			return certificates, err
		}
		for _, bucket := range buckets {
			certificate, err := g.retainBucket(ctx, bucket, cutoff)
			if err != nil {
				return certificates, err
			}
			if certificate != nil {
				certificates = append(certificates, certificate)
			}
		}
		if err := g.retainRetired(ctx, level, cutoff, now); err != nil {
			return certificates, err
		}
	}
	return certificates, nil
}

func (g *Gate) retainBucket(ctx context.Context, bucket payload.Bucket, cutoff int64) ([]byte, error) {
	e := &erasure{Bucket: bucket, Reason: "self_enforcement"}
	return g.eraseBucket(ctx, e, func(_ *logTx, f payload.Frame) (*payload.Frame, error) {
		if f.At > cutoff {
			return &f, nil
		}
		e.add(governance.Range{First: f.First, Last: f.Last})
		return nil, nil
	})
}

// retainRetired does the same for logs that were set aside, which can record no certificate.
func (g *Gate) retainRetired(ctx context.Context, level identity.Sensitivity, cutoff, now int64) error {
	keepNew := func(f payload.Frame) (*payload.Frame, error) {
		if f.At > cutoff {
			return &f, nil
		}
		return nil, nil
	}
	folders, _ := os.ReadDir(g.dir.Path(retiredDir))
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		dir := homedir.Dir(g.dir.Path(retiredDir, folder.Name()))
		buckets, err := oldBuckets(dir, level, cutoff, now)
		if err != nil {
			return err
		}
		for _, bucket := range buckets {
			err := g.update(ctx, func(*logTx) error {
				if err := bucket.Stage(dir, keepNew); err != nil {
					return err
				}
				return bucket.Replace(dir)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// oldBuckets lists, without the lock, the buckets that hold something old. One that cannot be read is left for Stage to report.
func oldBuckets(dir homedir.Dir, level identity.Sensitivity, cutoff, now int64) (old []payload.Bucket, err error) {
	buckets, err := payload.Buckets(dir, level)
	for _, b := range buckets {
		for first, err := range b.Frames(dir) {
			if err == nil && first.At > now {
				continue // a clock that was ahead dated it, so those that follow may be older
			}
			if err != nil || first.At <= cutoff {
				old = append(old, b)
			}
			break
		}
	}
	return old, err
}
