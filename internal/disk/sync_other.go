//go:build !linux

package disk

import "os"

func syncData(f *os.File) error { return f.Sync() }

// OpenFlags go with every opening.
const OpenFlags = 0

// BeginSync starts SyncData, and the caller must call wait, which finishes it.
func (f *File) BeginSync() (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- f.SyncData() }()
	return func() error { return <-done }
}
