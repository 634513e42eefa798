package disk

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func syncData(f *os.File) error {
	return os.NewSyscallError("fdatasync", syscall.Fdatasync(int(f.Fd())))
}

// OpenFlags go with every opening. O_NONBLOCK means nothing for a regular file,
// but saves the four system calls with which os would set and clear it.
const OpenFlags = syscall.O_NONBLOCK

// StartWriting has the disk begin on what was written while the caller goes on. Only a sync reports a failure.
func (f *File) StartWriting() {
	_ = unix.SyncFileRange(int(f.file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
