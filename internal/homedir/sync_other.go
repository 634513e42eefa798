//go:build !linux

package homedir

import "os"

// SyncData makes a file's content and length durable.
func SyncData(f *os.File) error { return f.Sync() }

const openFlags = 0
