package store

import (
	"bufio"
	"errors"
	"io"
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
	levels, err := homedir.List(dir.Path(payload.Dir))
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
	err := homedir.WriteStream(b.target(to), func(file io.Writer) error {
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

// An Entry is what the log says of an index.
type Entry struct {
	At   int64
	Hash string // of its payload
	Read bool   // else the log cannot say, and At is the present
}

// mend gives the frames that a line holds, and reports whether that is all of them.
func mend(f payload.Frame, keys []age.Identity, entryAt func(index int64) Entry) (frames []payload.Frame, all bool) {
	found, all := f.Recover(keys)
	if !f.Damaged {
		return found, all
	}
	for _, frame := range found {
		entry := entryAt(frame.Last)
		payloads, err := frame.Open(keys)
		// One that was never committed would pass for the call that took its number, and no erasure would find it.
		if err != nil || entry.Read && entry.Hash != payloads[len(payloads)-1].Hash() {
			all = false
			continue
		}
		frame.At = entry.At
		frames = append(frames, frame)
	}
	return frames, all
}

// Mend gives each damaged line that still decrypts, and is the log's, a new header with the time of its last entry.
// The other damaged lines go to the same bucket of another home, and are counted. The caller holds the home's lock.
func (b Bucket) Mend(dir, keepIn homedir.Dir, keys []age.Identity, entryAt func(index int64) Entry) (unreadable int, err error) {
	isBeyondMending := func(f payload.Frame) bool {
		_, all := mend(f, keys, entryAt)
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
		frames, _ := mend(f, keys, entryAt)
		return frames
	})
}
