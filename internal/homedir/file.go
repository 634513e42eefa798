package homedir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/chit/chit/internal/disk"
)

// WriteFile replaces a file whole and durably, readable by its owner alone.
func WriteFile(path string, content []byte) error {
	return WriteStream(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// MakeFile is WriteFile into a folder that may have to be made first.
func MakeFile(path string, content []byte) error {
	if err := disk.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return WriteFile(path, content)
}

// WriteStream is WriteFile for content that a function writes.
func WriteStream(path string, write func(io.Writer) error) error {
	f, err := disk.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	err = errors.Join(write(f), f.Sync(), f.Close())
	if err == nil {
		err = disk.Rename(f.Name(), path)
	}
	if err != nil {
		_ = disk.Remove(f.Name())
		return err
	}
	return disk.SyncDir(filepath.Dir(path))
}

// Exists is false only if nothing has that name. A path that cannot be examined may hold something.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Remove removes a file, if there is one.
func Remove(path string) error {
	if err := disk.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Within reports whether a path is a folder or lies below it, by their names alone: it follows no link.
func Within(folder, path string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}

// TryLock takes the kernel's lock on a file, making it and its folder if need be. It fails with busy if another holds the lock.
func TryLock(path string, busy error) (unlock func(), err error) {
	if err := disk.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	held, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !held {
		return nil, busy
	}
	return func() { _ = lock.Unlock() }, nil
}
