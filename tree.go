package chit

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/unpack"
)

const (
	// maxBuffered bounds a bundle that has to be copied, as from a pipe.
	maxBuffered = 256 << 20

	pathHint = "check the path and its permissions"
	saveHint = "save it as a file and give its path"
)

var errTooLargeToBuffer = errors.New("an archive or a database over 256 MiB cannot be read from a stream")

// A tree is where paths are looked up: the disk or an fs.FS. The disk is no
// fs.FS, since its paths may be absolute or lead upwards.
type tree interface {
	Stat(name string) (fs.FileInfo, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	// Open is told whether the file is known to be a regular one.
	Open(name string, regular bool) (fs.File, error)
	Join(dir, name string) string
	Folder(name string) check.Folder
	// Confined calls use with the folder, opened so that no link leads out of it.
	Confined(name string, use func(check.Folder)) error
}

type diskTree struct{}

func (diskTree) Stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (diskTree) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }
func (diskTree) Join(dir, name string) string               { return filepath.Join(dir, name) }
func (diskTree) Folder(name string) check.Folder            { return logfile.DiskFolder(name) }

func (diskTree) Open(name string, regular bool) (fs.File, error) {
	if regular {
		return os.OpenFile(name, os.O_RDONLY|nonBlocking, 0)
	}
	return os.Open(name)
}

func (diskTree) Confined(name string, use func(check.Folder)) error {
	root, err := os.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	folder := logfile.DiskFolder(name)
	folder.FS = root.FS()
	use(folder)
	return nil
}

type fsTree struct{ fsys fs.FS }

func (t fsTree) Stat(name string) (fs.FileInfo, error)      { return fs.Stat(t.fsys, name) }
func (t fsTree) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(t.fsys, name) }
func (t fsTree) Open(name string, _ bool) (fs.File, error)  { return t.fsys.Open(name) }
func (fsTree) Join(dir, name string) string                 { return path.Join(dir, name) }

func (t fsTree) Folder(name string) check.Folder {
	parent := func(want string) fs.FS {
		if path.Base(name) != want {
			return nil
		}
		return t.sub(path.Dir(name))
	}
	return check.Folder{FS: t.sub(name), Parent: parent}
}

// Confined leaves it to the caller's fs.FS where its links may lead.
func (t fsTree) Confined(name string, use func(check.Folder)) error {
	use(t.Folder(name))
	return nil
}

func (t fsTree) sub(name string) fs.FS {
	sub, err := fs.Sub(t.fsys, name)
	if err != nil {
		return brokenFS{err}
	}
	return sub
}

// A brokenFS gives its error to whoever reads it.
type brokenFS struct{ err error }

func (b brokenFS) Open(string) (fs.File, error) { return nil, b.err }

// withFile opens a binary artifact and calls use with it.
func withFile(t tree, name string, use func(check.File)) error {
	f, err := t.Open(name, true)
	if err != nil {
		return err
	}
	defer f.Close()
	file, err := randomAccess(f, f)
	if err != nil {
		return err
	}
	use(file)
	return nil
}

// randomAccess makes a File of source: in place if that is a regular file that
// allows it, and otherwise by copying content, which must give all its bytes.
func randomAccess(source fs.File, content io.Reader) (check.File, error) {
	if mounted, ok := source.(memoryFile); ok {
		return check.File{ReaderAt: mounted, Size: mounted.Size()}, nil
	}
	info, err := source.Stat()
	if err != nil {
		return check.File{}, err
	}
	at, ok := source.(io.ReaderAt)
	if !ok || !info.Mode().IsRegular() {
		return buffer(nil, content)
	}
	file := check.File{ReaderAt: at, Size: info.Size()}
	if onDisk, ok := source.(*os.File); ok {
		if named, err := os.Stat(onDisk.Name()); err == nil && os.SameFile(info, named) {
			file.Path = onDisk.Name()
		}
	}
	return file, nil
}

// buffer copies a stream, since a zip file is read from its end.
func buffer(to *unpack.Scratch, r io.Reader) (check.File, error) {
	return spool(to, func(out *unpack.Spool) error {
		size, err := io.Copy(out, io.LimitReader(r, maxBuffered+1))
		if err == nil && size > maxBuffered {
			return errTooLargeToBuffer
		}
		return err
	})
}

// spool makes a File of what fill writes.
func spool(to *unpack.Scratch, fill func(*unpack.Spool) error) (check.File, error) {
	data, err := to.Spool(fill)
	if err != nil {
		return check.File{}, err
	}
	return check.File{ReaderAt: data, Size: data.Size()}, nil
}

func failUnreadable(c *check.Run, err error) {
	switch {
	case errors.Is(err, errTooLargeToBuffer):
		c.Fail(check.CodeUnreadable, saveHint, "%v", err)
		return
	case errors.Is(err, errNotFollowed):
		c.Fail(check.CodeUnreadable, "if you trust where it leads, check that folder by itself", "%v", err)
		return
	case errors.Is(err, errLinkedAway), errors.Is(err, errNoLog):
		c.Fail(check.CodeUnreadable, "mount its disk, or ask for a whole copy; `chit doctor` examines a home of your own", "%v", err)
		return
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		c.Fail(check.CodeUnreadable, pathHint, "%v", pathErr.Err)
		return
	}
	c.Fail(check.CodeUnreadable, "ask for another copy, or unpack it yourself if you trust it", "%v", err)
}
