// Package disk makes every change to the files of a home. Its functions do what
// those of package os do, and keep what they make private. A test can come
// between them and the disk with [Intercept], to fail or tear any one step.
package disk

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Open opens a regular file, with the flags of [os.OpenFile].
func Open(path string, flag int) (*File, error) {
	var file *os.File
	open := func() (err error) {
		file, err = os.OpenFile(path, flag|OpenFlags, 0o600)
		return err
	}
	var err error
	switch {
	case flag&os.O_TRUNC != 0:
		err = take(Step{Kind: KindTruncate, Path: path}, open)
	case flag&os.O_CREATE != 0:
		err = take(Step{Kind: KindCreate, Path: path}, open)
	default:
		err = open()
	}
	return wrap(file, err)
}

// CreateTemp is [os.CreateTemp].
func CreateTemp(folder, pattern string) (*File, error) {
	var file *os.File
	err := take(Step{Kind: KindCreate, Path: filepath.Join(folder, pattern)}, func() (err error) {
		file, err = os.CreateTemp(folder, pattern)
		return err
	})
	return wrap(file, err)
}

// WriteFile is [os.WriteFile]: it is neither whole nor durable after a crash.
func WriteFile(path string, content []byte) error {
	file, err := Open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// MkdirAll is [os.MkdirAll].
func MkdirAll(path string) error {
	return take(Step{Kind: KindMkdir, Path: path}, func() error { return os.MkdirAll(path, 0o700) })
}

// Rename is [os.Rename].
func Rename(from, to string) error {
	return take(Step{Kind: KindRename, Path: from, To: to}, func() error { return os.Rename(from, to) })
}

// CrossesMounts reports whether a rename from one folder to another would fail for that reason. It changes
// nothing: Linux compares the two mounts before it looks for the file. Elsewhere it may be false in any case.
func CrossesMounts(from, to string) bool {
	const absent = ".absent"
	return errors.Is(os.Rename(filepath.Join(from, absent), filepath.Join(to, absent)), syscall.EXDEV)
}

// Link is [os.Link].
func Link(from, to string) error {
	return take(Step{Kind: KindCreate, Path: to}, func() error { return os.Link(from, to) })
}

// Remove is [os.Remove].
func Remove(path string) error {
	return take(Step{Kind: KindRemove, Path: path}, func() error { return os.Remove(path) })
}

// RemoveAll is [os.RemoveAll].
func RemoveAll(path string) error {
	return take(Step{Kind: KindRemove, Path: path}, func() error { return os.RemoveAll(path) })
}

// SyncDir makes the names in a folder durable.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" { // it has no such call, and journals names itself
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(take(Step{Kind: KindSyncDir, Path: path}, dir.Sync), dir.Close())
}
