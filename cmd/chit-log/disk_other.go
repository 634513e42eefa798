//go:build !unix

package main

import (
	"context"
	"fmt"
)

func diskBackend(context.Context, string) (backend, error) {
	return backend{}, fmt.Errorf("a log on disk needs POSIX locks; on this system, put an %s in the log's folder", s3File)
}
