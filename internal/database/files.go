package database

import (
	"sync"

	"github.com/ncruces/go-sqlite3/vfs"
)

// fileSystem gives the name under which SQLite knows files.
var fileSystem = sync.OnceValue(func() string {
	const name = "chit"
	system, _ := vfs.Find("os").(vfs.VFSFilename)
	vfs.Register(name, files{system})
	return name
})

// files is the library's access to the disk, but for one thing that SQLite's own does and the library's does not.
type files struct{ vfs.VFSFilename }

// OpenFilename settles for reading a write-ahead file that it may not write, such as another user's.
// SQLite asks to write that file even when the database is opened read-only.
func (f files) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, granted, err := f.VFSFilename.OpenFilename(name, flags)
	if err == nil || flags&vfs.OPEN_WAL == 0 {
		return file, granted, err
	}
	flags &^= vfs.OPEN_READWRITE | vfs.OPEN_CREATE
	return f.VFSFilename.OpenFilename(name, flags|vfs.OPEN_READONLY)
}
