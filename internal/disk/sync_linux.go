package disk

import (
	"os"
	"syscall"
)

func syncData(f *os.File) error {
	return os.NewSyscallError("fdatasync", syscall.Fdatasync(int(f.Fd())))
}

// OpenFlags go with every opening. O_NONBLOCK means nothing for a regular file,
// but saves the four system calls with which os would set and clear it.
const OpenFlags = syscall.O_NONBLOCK
