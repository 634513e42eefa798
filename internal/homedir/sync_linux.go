package homedir

import (
	"os"
	"syscall"
)

// SyncData makes a file's content and length durable.
func SyncData(f *os.File) error {
	return os.NewSyscallError("fdatasync", syscall.Fdatasync(int(f.Fd())))
}
