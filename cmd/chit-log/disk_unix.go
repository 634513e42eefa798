//go:build unix

package main

import (
	"context"
	"time"

	"github.com/transparency-dev/tessera/storage/posix"
)

func diskBackend(ctx context.Context, path string) (backend, error) {
	driver, err := posix.New(ctx, posix.Config{Path: path})
	// The driver allows no shorter time between checkpoints.
	return backend{name: "disk", driver: driver, batch: 20 * time.Millisecond, publish: 100 * time.Millisecond, poll: 20 * time.Millisecond}, err
}
