//go:build !linux

package disk

// Release gives back the blocks of a part of the file that holds only zeros, if the file system can.
func (*File) Release(_, _ int64) {}
