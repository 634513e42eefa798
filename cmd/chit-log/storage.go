package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/transparency-dev/tessera"
	"golang.org/x/mod/sumdb/note"

	"github.com/chit/chit/internal/cosign"
)

// A backend is a Tessera driver with the pace that suits it.
type backend struct {
	name   string
	driver tessera.Driver
	// Entries gather for batch, a checkpoint is signed at most every publish, and is looked for every poll.
	batch, publish, poll time.Duration
}

// backend is S3 if the folder has settings for it, and else the disk. It is no
// flag, because forgetting one would sign a second tree with the same key.
func (f folder) backend(ctx context.Context) (backend, error) {
	if _, err := os.Lstat(f.path(s3File)); errors.Is(err, fs.ErrNotExist) {
		return diskBackend(ctx, f.path(tilesDir))
	}
	if _, err := os.Lstat(f.path(tilesDir)); err == nil {
		return backend{}, fmt.Errorf("%s has both %s and a log on disk in %s; one key must not sign two logs, "+
			"so make a new folder for S3", f, s3File, tilesDir)
	}
	return s3Backend(ctx, f.path(s3File))
}

const (
	batchSize = 1024
	// recentEntries is how many entries a server remembers, so as not to add a repeated one.
	recentEntries = 256 << 10
	readTimeout   = 10 * time.Second
)

// A store is a running Tessera log.
type store struct {
	tessera.LogReader
	key      cosign.LogKey
	appender *tessera.Appender
	awaiter  *tessera.PublicationAwaiter
	// flush waits until all that was added is published.
	flush func(context.Context) error
}

func (b backend) options(signer note.Signer) *tessera.AppendOptions {
	return tessera.NewAppendOptions().WithCheckpointSigner(signer).WithBatching(batchSize, b.batch).WithCheckpointInterval(b.publish)
}

// open starts the log's background work, which lasts as long as ctx.
func (b backend) open(ctx context.Context, signer note.Signer, key cosign.LogKey, maxPending int) (*store, error) {
	options := b.options(signer).WithPushback(uint(maxPending)).WithAntispam(recentEntries, nil)
	s := &store{key: key}
	var err error
	s.appender, s.flush, s.LogReader, err = tessera.NewAppender(ctx, b.driver, options)
	if err != nil {
		return nil, fmt.Errorf("opening the log on %s: %w", b.name, err)
	}
	s.awaiter = tessera.NewPublicationAwaiter(ctx, s.checkpoint, b.poll)
	// A new log on S3 has no checkpoint for its first second.
	for deadline := time.Now().Add(readTimeout); ; time.Sleep(b.poll) {
		head, err := s.head(ctx)
		if err == nil {
			return s, s.checkNotBehind(ctx, head)
		} else if !errors.Is(err, fs.ErrNotExist) || time.Now().After(deadline) {
			return nil, fmt.Errorf("the log on %s cannot be read, or is not this key's: %w", b.name, err)
		}
	}
}

// checkNotBehind refuses a database that is behind the published checkpoint, from which the log would fork.
func (s *store) checkNotBehind(ctx context.Context, head cosign.Head) error {
	size, err := s.IntegratedSize(ctx)
	if err == nil && size < uint64(head.N) {
		return fmt.Errorf("the log has published %d entries and its state knows of %d; is this the right database, or an old copy?",
			head.N, size)
	}
	return err
}

func (s *store) checkpoint(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return s.ReadCheckpoint(ctx)
}

func (s *store) head(ctx context.Context) (cosign.Head, error) {
	signed, err := s.checkpoint(ctx)
	if err != nil {
		return cosign.Head{}, err
	}
	return s.key.Open(signed)
}

// add returns once the entry is durable and a published checkpoint, which it gives, covers it.
func (s *store) add(ctx context.Context, entry []byte) (index int64, signed []byte, err error) {
	at, signed, err := s.awaiter.Await(ctx, s.appender.Add(ctx, tessera.NewEntry(entry)))
	return int64(at.Index), signed, err
}
