//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/transparency-dev/tessera/storage/posix"
)

func diskBackend(ctx context.Context, path string) (backend, error) {
	// Tessera would take such a folder for a new log, and sign over it. A copy made with * leaves one.
	if _, err := os.Stat(filepath.Join(path, "tile")); err == nil {
		if _, err := os.Stat(filepath.Join(path, ".state", "treeState")); err != nil {
			return backend{}, fmt.Errorf("the log in %s has lost its state: %w; copy it again with its .state folder", path, err)
		}
	}
	driver, err := posix.New(ctx, posix.Config{Path: path})
	// The driver allows no shorter time between checkpoints.
	return backend{
		name: "disk", driver: driver, batch: 20 * time.Millisecond, publish: 100 * time.Millisecond, poll: 20 * time.Millisecond,
	}, err
}
