package store

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

// levelName is the name of a sensitivity's folder.
type levelName string

func (n levelName) String() string { return string(n) }

// AllBuckets lists a home's buckets, of every sensitivity.
func AllBuckets(dir homedir.Dir) (all []Bucket, err error) {
	levels, err := os.ReadDir(dir.Path(payload.Dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, level := range levels {
		if level.IsDir() {
			buckets, listErr := Buckets(dir, levelName(level.Name()))
			all, err = append(all, buckets...), errors.Join(err, listErr)
		}
	}
	return all, err
}

// CountDamaged counts the bucket's lines whose headers are damaged. It decrypts nothing.
func (b Bucket) CountDamaged(dir homedir.Dir) (count int, err error) {
	for f, err := range b.Frames(dir) {
		if err != nil {
			return 0, err
		}
		if f.Damaged {
			count++
		}
	}
	return count, nil
}

// rewrite writes the bucket's file in another home, with what edit makes of each frame. It writes none if that is nothing.
func (b Bucket) rewrite(dir, to homedir.Dir, edit func(payload.Frame) []payload.Frame) error {
	if err := disk.MkdirAll(filepath.Dir(b.Path(to))); err != nil {
		return err
	}
	empty := true
	err := homedir.WriteStream(b.Path(to), func(file io.Writer) error {
		w := bufio.NewWriter(file)
		for f, err := range b.Frames(dir) {
			if err != nil {
				return err
			}
			for _, kept := range edit(f) {
				empty = false
				if _, err := kept.WriteTo(w); err != nil {
					return err
				}
			}
		}
		return w.Flush()
	})
	if err == nil && empty {
		err = disk.Remove(b.Path(to))
	}
	return err
}

// frameIf gives a list of one frame, or of none.
func frameIf(wanted bool, f payload.Frame) []payload.Frame {
	if !wanted {
		return nil
	}
	return []payload.Frame{f}
}

// Split copies the bucket's lines to two other homes: the frames of the entries from an index on to the second, and all else to the first.
func (b Bucket) Split(dir homedir.Dir, from int64, before, after homedir.Dir) error {
	later := func(f payload.Frame) bool { return !f.Damaged && f.Last >= from }
	return errors.Join(
		b.rewrite(dir, before, func(f payload.Frame) []payload.Frame { return frameIf(!later(f), f) }),
		b.rewrite(dir, after, func(f payload.Frame) []payload.Frame { return frameIf(later(f), f) }))
}

// Mend gives each damaged line that still decrypts a new header, with the time that timeOf gives for its last entry.
// The other damaged lines go to the same bucket of another home, and are counted. The caller holds the home's lock.
func (b Bucket) Mend(dir, keepIn homedir.Dir, keys []age.Identity, timeOf func(index int64) int64) (unreadable int, err error) {
	isBeyondMending := func(f payload.Frame) bool {
		_, all := f.Recover(keys)
		return !all
	}
	for f, err := range b.Frames(dir) {
		if err != nil {
			return 0, err
		}
		if isBeyondMending(f) {
			unreadable++
		}
	}
	if unreadable > 0 {
		err := b.rewrite(dir, keepIn, func(f payload.Frame) []payload.Frame { return frameIf(isBeyondMending(f), f) })
		if err != nil {
			return 0, err
		}
	}
	return unreadable, b.rewrite(dir, dir, func(f payload.Frame) []payload.Frame {
		frames, _ := f.Recover(keys)
		for i := 0; f.Damaged && i < len(frames); i++ {
			frames[i].At = timeOf(frames[i].Last)
		}
		return frames
	})
}
