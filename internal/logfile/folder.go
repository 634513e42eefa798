package logfile

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chit/chit/internal/check"
)

// DiskFolder is [check.DiskFolder], but a log that a home links to has that home around it, and not the folder in which it lies.
func DiskFolder(path string) check.Folder {
	folder := check.DiskFolder(path)
	lies := folder.Parent
	folder.Parent = func(name string) fs.FS {
		full, _ := filepath.Abs(path) // then there is no such home
		home := filepath.Dir(full)
		given, _ := os.Stat(path)
		named, _ := os.Stat(filepath.Join(home, name))
		if _, err := os.Lstat(filepath.Join(home, MarkFile)); err == nil && os.SameFile(given, named) {
			return os.DirFS(home)
		}
		return lies(name)
	}
	return folder
}
