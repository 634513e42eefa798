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

// BeginSync starts SyncData, and the caller must call wait, which finishes it. The disk works
// while the caller does, and with no second thread to wake.
func (f *File) BeginSync() (wait func() error) {
	_ = unix.SyncFileRange(int(f.file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // only a head start: wait reports any failure
	return f.SyncData
}
