package homedir

import "os"

// Open opens a regular file that each commit uses, and keeps a new one private.
func Open(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag|openFlags, 0o600)
}
