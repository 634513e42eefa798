//go:build !linux

package disk

import "os"

func syncData(f *os.File) error { return f.Sync() }

// OpenFlags go with every opening.
const OpenFlags = 0

// StartWriting does nothing, since only Linux has such a call.
func (*File) StartWriting() {}
