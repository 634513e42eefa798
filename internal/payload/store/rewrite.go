package store

import (
	"bufio"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

// An Edit gives what becomes of a frame: the same pointer to keep it, another frame, or nil to drop it.
type Edit func(*payload.Frame) *payload.Frame

// target is where the bucket's content lies, even if its file is a link.
func (b Bucket) target(dir homedir.Dir) string { return homedir.Follow(b.Path(dir)) }

func (b Bucket) stagedPath(dir homedir.Dir) string { return b.target(dir) + ".next" }

// Stage writes the bucket's replacement beside it, unless edit changes nothing, and leaves torn lines out of it.
// The caller holds the home's lock until Replace.
func (b Bucket) Stage(dir homedir.Dir, edit Edit) (changed bool, err error) {
	file, err := disk.Open(b.stagedPath(dir), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return false, err
	}
	w := bufio.NewWriterSize(file, 64<<10)
	for f, readErr := range b.Lines(dir) {
		if err = readErr; err != nil {
			break
		}
		kept := edit(&f)
		changed = changed || kept != &f
		if kept != nil && !kept.Torn {
			_, err = kept.WriteTo(w)
		}
		if err != nil {
			break
		}
	}
	if err == nil && changed {
		err = errors.Join(w.Flush(), file.Sync(), disk.SyncDir(filepath.Dir(file.Name())))
	}
	if err = errors.Join(err, file.Close()); err != nil || !changed {
		b.Discard(dir)
	}
	return changed && err == nil, err
}

// Discard drops what Stage wrote.
func (b Bucket) Discard(dir homedir.Dir) { _ = disk.Remove(b.stagedPath(dir)) }

// Replace puts what Stage wrote in the bucket's place. It may be repeated after a crash.
func (b Bucket) Replace(dir homedir.Dir) error {
	path := b.target(dir)
	if err := disk.Rename(b.stagedPath(dir), path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		_ = disk.Remove(b.Path(dir))
	}
	return disk.SyncDir(filepath.Dir(path))
}

// Overwrite is Stage and Replace for a disk with no room for a copy. It puts zeros over what goes, and gives their
// blocks back where the system can. A crash can spoil the one frame that was being replaced by a shorter one.
func (b Bucket) Overwrite(dir homedir.Dir, edit Edit) error {
	file, err := disk.Open(b.Path(dir), os.O_RDWR)
	if err != nil {
		return err
	}
	defer file.Close()
	var end int64 // of what stays
	for f, err := range b.Bucket.Lines(file, 0) {
		if err != nil {
			return err
		}
		_, start, size := f.Line.Outer()
		kept, used := edit(&f), size
		if kept != &f {
			if used, err = overwriteLine(file, start, size, kept); err != nil {
				return err
			}
		}
		if used > 0 {
			end = start + used
		}
	}
	if end == 0 {
		return errors.Join(file.SyncData(), disk.Remove(b.Path(dir)))
	}
	return errors.Join(file.Truncate(end), file.SyncData())
}

// overwriteLine puts a frame, or none, in the place of a line, and gives how much of that place it takes.
func overwriteLine(file *disk.File, start, size int64, f *payload.Frame) (used int64, err error) {
	if f != nil {
		var text bytes.Buffer
		if _, err := f.WriteTo(&text); err != nil {
			return 0, err
		}
		line := text.Bytes()[len("\n"):]
		if used = int64(len(line)); used > size {
			return 0, errors.New("there is no room to rewrite a frame")
		}
		if _, err := file.WriteAt(line, start); err != nil {
			return 0, err
		}
	}
	zeros := make([]byte, min(size-used, 1<<20))
	for at := used; at < size; at += int64(len(zeros)) {
		if _, err := file.WriteAt(zeros[:min(int64(len(zeros)), size-at)], start+at); err != nil {
			return 0, err
		}
	}
	file.Release(start+used, size-used)
	return used, nil
}
