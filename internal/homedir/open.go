package homedir

import (
	"os"
	"runtime"
	"syscall"
)

// Open opens a regular file that each commit uses, and keeps a new one private.
// O_NONBLOCK means nothing for such a file, but spares the four system calls with which os would set and clear it.
func Open(path string, flag int) (*os.File, error) {
	if runtime.GOOS == "linux" {
		flag |= syscall.O_NONBLOCK
	}
	return os.OpenFile(path, flag, 0o600)
}
