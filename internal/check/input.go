package check

import (
	"io"
	"io/fs"
	"os"
)

// A File is a binary artifact, which is read in place, on disk or in memory.
type File struct {
	io.ReaderAt
	Size int64
	Path string // empty unless it is on disk
}

// OpenFile opens the File at a path. The caller closes the second result.
func OpenFile(path string) (File, io.Closer, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, nil, err
	}
	info, err := f.Stat()
	if err != nil {
		_ = f.Close()
		return File{}, nil, err
	}
	return File{ReaderAt: f, Size: info.Size(), Path: path}, f, nil
}

// A Folder is an artifact that is made of several files.
type Folder struct {
	FS fs.FS
	// Parent gives the folder around it, provided that it lies there under the
	// given name, and otherwise nil. A log finds its home so.
	Parent func(name string) fs.FS
}

// DiskFolder is the Folder at a path.
func DiskFolder(path string) Folder {
	parent := func(name string) fs.FS {
		// Not filepath.Join, which would drop ".." without following links.
		around := path + string(os.PathSeparator) + ".."
		given, _ := os.Stat(path)
		named, err := os.Stat(around + string(os.PathSeparator) + name)
		if err != nil || !os.SameFile(given, named) {
			return nil
		}
		return os.DirFS(around)
	}
	return Folder{FS: os.DirFS(path), Parent: parent}
}
