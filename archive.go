package chit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/unpack"
)

// maxNesting is how many archives may lie one inside another.
const maxNesting = 3

var errNotPlain = errors.New("it is a link, or a sparse or special file, which chit does not read inside an archive")

// A mount shows an archive as a folder, or as the one zip file that a bundle is.
type mount struct {
	folder fs.FS
	bundle check.File
	depth  int
	// room is how much more the outermost archive may unpack to, with all that is inside it.
	room *int64
}

// A mountedTree is a tree in which some files are archives that have been opened.
// It is filled before anything in it is checked, and only read afterwards.
type mountedTree struct {
	tree
	*storage
	mounts map[string]*mount
	held   int64 // bytes of archives that were copied
}

// storage is where the archives of one run are read from.
type storage struct {
	disk    diskReader
	scratch unpack.Scratch
}

func (s *storage) close() {
	s.disk.close()
	s.scratch.Close()
}

// find gives the innermost archive that a path is, or lies in, with the path inside it.
func (t *mountedTree) find(name string) (m *mount, inner string) {
	for end := len(name); len(t.mounts) > 0 && end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if m := t.mounts[name[:end]]; m != nil && end == len(name) {
			return m, "."
		} else if m != nil {
			return m, name[end+1:]
		}
	}
	return nil, name
}

// resolve gives the tree that holds a path, and its name there.
func (t *mountedTree) resolve(name string) (tree, string) {
	if m, inner := t.find(name); m != nil && m.folder != nil {
		return fsTree{m.folder}, inner
	}
	return t.tree, name
}

func (t *mountedTree) Stat(name string) (fs.FileInfo, error) {
	in, name := t.resolve(name)
	return in.Stat(name)
}

func (t *mountedTree) ReadDir(name string) ([]fs.DirEntry, error) {
	in, name := t.resolve(name)
	return in.ReadDir(name)
}

func (t *mountedTree) Open(name string, regular bool) (fs.File, error) {
	if m := t.mounts[name]; m != nil && m.folder == nil {
		return memoryFile{io.NewSectionReader(m.bundle, 0, m.bundle.Size)}, nil
	}
	in, name := t.resolve(name)
	return in.Open(name, regular)
}

func (t *mountedTree) Join(dir, name string) string {
	if m, _ := t.find(dir); m != nil {
		return dir + "/" + name
	}
	return t.tree.Join(dir, name)
}

func (t *mountedTree) Folder(name string) check.Folder {
	in, name := t.resolve(name)
	return in.Folder(name)
}

func (t *mountedTree) Confined(name string, use func(check.Folder)) error {
	in, name := t.resolve(name)
	return in.Confined(name, use)
}

// A memoryFile is a zip file that was copied, or is read in place by its path.
type memoryFile struct{ *io.SectionReader }

func (memoryFile) Stat() (fs.FileInfo, error) { return nil, fs.ErrInvalid }
func (memoryFile) Close() error               { return nil }

// mountFile opens a file as an archive, and gives nil if it is none.
func (t *mountedTree) mountFile(name string) (*mount, error) {
	if m := t.mounts[name]; m != nil {
		return m, nil // it was named, and so was its folder
	}
	f, err := t.Open(name, true)
	if err != nil {
		return nil, nil // reading it will say why
	}
	defer f.Close()
	raw := bufio.NewReaderSize(f, unpack.HeadSize)
	content := unpack.Gunzip(raw)
	head, _ := content.Peek(unpack.HeadSize)
	if !unpack.IsArchive(head) {
		return nil, nil
	}
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if onDisk, ok := f.(*os.File); ok && content == raw && unpack.IsZip(head) {
		return t.mount(name, check.File{ReaderAt: diskFile{&t.disk, onDisk.Name()}, Size: info.Size()}, info.Size())
	}
	if t.held > maxBuffered {
		return nil, errors.New("the tar files and nested archives before it already fill 256 MiB; check it by itself")
	}
	file, err := t.asZip(content)
	if err != nil {
		return nil, err
	}
	t.held += file.Size
	return t.mount(name, file, info.Size())
}

// asZip copies an archive to where it can be read in any order.
func (s *storage) asZip(content *bufio.Reader) (check.File, error) {
	if head, _ := content.Peek(unpack.HeadSize); unpack.IsZip(head) {
		return buffer(&s.scratch, content)
	}
	return spool(&s.scratch, func(out *unpack.Spool) error { return unpack.TarToZip(out, content) })
}

// mount shows a zip file, which came from a file of the given size, under a name.
func (t *mountedTree) mount(name string, file check.File, size int64) (*mount, error) {
	m := &mount{room: new(unpack.Allowance(size))}
	if outer, _ := t.find(name); outer != nil {
		m.depth, m.room = outer.depth+1, outer.room
	}
	if m.depth == maxNesting {
		return nil, fmt.Errorf("archives are nested more than %d deep", maxNesting)
	}
	packed, err := unpack.List(file, file.Size)
	var unpacked int64
	if err == nil {
		unpacked, err = unpack.Check(packed, file.Size)
	}
	*m.room -= unpacked
	switch {
	case *m.room < 0:
		return nil, unpack.ErrExpands
	case check.TypeBundle.Kind().Claims(file):
		m.bundle = file // its own check says what is wrong with it
	case err != nil:
		return nil, err
	default:
		m.folder = packed
	}
	if t.mounts == nil {
		t.mounts = map[string]*mount{}
	}
	t.mounts[name] = m
	return m, nil
}

// A diskFile is a zip file that is read in place.
type diskFile struct {
	reader *diskReader
	name   string
}

func (f diskFile) ReadAt(p []byte, offset int64) (int, error) {
	return f.reader.readAt(f.name, p, offset)
}

// A diskReader keeps open only the file that it read last, since a folder may hold more archives than a process may have open.
type diskReader struct {
	mutex  sync.Mutex
	file   *os.File
	closed bool
}

func (r *diskReader) readAt(name string, p []byte, offset int64) (n int, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.closed {
		return 0, fs.ErrClosed
	}
	if r.file == nil || r.file.Name() != name {
		_ = r.file.Close() // it was only read, and may be nil
		r.file, err = os.Open(name)
		if err != nil {
			return 0, err
		}
	}
	return r.file.ReadAt(p, offset)
}

// close ends a run. Work that the caller has abandoned may still try to read.
func (r *diskReader) close() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	_ = r.file.Close() // it was only read, and may be nil
	r.closed = true
}
