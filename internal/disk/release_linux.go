package disk

import "golang.org/x/sys/unix"

// Release gives back the blocks of a part of the file that holds only zeros, if the file system can.
func (f *File) Release(offset, size int64) {
	_ = unix.Fallocate(int(f.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, size)
}
