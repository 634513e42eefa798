// Package store changes the files in which a home keeps its payloads. The caller holds the home's lock.
package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"

	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

// A Bucket is one that can be written.
type Bucket struct{ payload.Bucket }

// BucketOf finds where an entry's payload belongs.
func BucketOf(level fmt.Stringer, index int64) Bucket { return Bucket{payload.BucketOf(level, index)} }

// Path is the bucket's file.
func (b Bucket) Path(dir homedir.Dir) string { return dir.Path(filepath.FromSlash(b.Name())) }

// Buckets lists those of one sensitivity, oldest first.
func Buckets(dir homedir.Dir, level fmt.Stringer) ([]Bucket, error) {
	entries, err := homedir.List(dir.Path(payload.Dir, level.String()))
	var list []Bucket
	for _, entry := range entries {
		if first, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			list = append(list, Bucket{payload.Bucket{Sensitivity: level.String(), First: first}})
		}
	}
	return list, err
}

// Frames yields the bucket's frames, and none if it has no file. Each is good until the loop ends.
func (b Bucket) Frames(dir homedir.Dir) iter.Seq2[payload.Frame, error] {
	return b.read(dir, b.Bucket.Frames)
}

// Lines is Frames with the torn ones.
func (b Bucket) Lines(dir homedir.Dir) iter.Seq2[payload.Frame, error] {
	return b.read(dir, b.Bucket.Lines)
}

func (b Bucket) read(dir homedir.Dir, frames func(io.ReaderAt, int64) iter.Seq2[payload.Frame, error]) iter.Seq2[payload.Frame, error] {
	return func(yield func(payload.Frame, error) bool) {
		file, err := os.Open(b.Path(dir))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(payload.Frame{}, err)
			}
			return
		}
		defer file.Close()
		frames(file, 0)(yield)
	}
}

// Ends gives the times of the bucket's first and last frames, without reading those between.
// It is false unless both lines are whole and sound.
func (b Bucket) Ends(dir homedir.Dir) (first, last int64, ok bool) {
	file, err := os.Open(b.Path(dir))
	if err != nil {
		return 0, 0, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, 0, false
	}
	timeAt := func(offset int64) (int64, bool) {
		for f, err := range b.Bucket.Lines(file, offset) {
			return f.At, err == nil && !f.Damaged
		}
		return 0, false
	}
	offset, _, err := lastLine(file, info.Size())
	first, firstOK := timeAt(0)
	last, lastOK := timeAt(offset)
	return first, last, err == nil && firstOK && lastOK
}
