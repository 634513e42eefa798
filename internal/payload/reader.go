package payload

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"filippo.io/age"
)

// ErrAbsent means that a home holds no payload for an entry.
var ErrAbsent = errors.New("no payload is stored for it")

// A Reader finds the payloads of entries. It keeps one bucket of each sensitivity open, so
// reading a log in order reads each file twice at most. It holds one frame in memory.
type Reader struct {
	Home fs.FS // whose files can ReadAt
	Keys []age.Identity

	open   map[string]*openBucket // by sensitivity
	last   *Frame                 // the one that opened holds
	opened []*Payload
}

type openBucket struct {
	Bucket
	file   fs.File
	frames []Frame
}

// Close closes the files that Find opened.
func (r *Reader) Close() {
	for _, b := range r.open {
		b.close()
	}
}

func (b *openBucket) close() {
	if b != nil && b.file != nil {
		_ = b.file.Close()
	}
}

func (b *openBucket) read(home fs.FS) error {
	file, err := home.Open(b.Name())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	b.file = file
	text, ok := file.(io.ReaderAt)
	if !ok {
		return fmt.Errorf("%s cannot be read at an offset", b.Name())
	}
	for f, err := range b.Frames(text, 0) {
		if err != nil {
			return err
		}
		b.frames = append(b.frames, f)
	}
	return nil
}

func (r *Reader) bucket(want Bucket) (*openBucket, error) {
	b := r.open[want.Sensitivity]
	if b != nil && b.Bucket == want {
		return b, nil
	}
	b.close()
	delete(r.open, want.Sensitivity)
	b = &openBucket{Bucket: want}
	if err := b.read(r.Home); err != nil {
		b.close()
		return nil, err
	}
	if r.open == nil {
		r.open = map[string]*openBucket{}
	}
	r.open[want.Sensitivity] = b
	return b, nil
}

// Find gives the payload of an entry, which the entry's hash for it must cover.
func (r *Reader) Find(index int64, level fmt.Stringer, hash string) (*Payload, error) {
	b, err := r.bucket(BucketOf(level, index))
	if err != nil {
		return nil, err
	}
	failure := ErrAbsent
	// A commit that failed can leave a frame for an index that a later one used.
	for i := range b.frames {
		f := &b.frames[i]
		if index < f.First || index > f.Last {
			continue
		}
		if f != r.last {
			r.last, r.opened = nil, nil
			if r.opened, err = f.Open(r.Keys); err != nil {
				failure = fmt.Errorf("%s: %w", b.Name(), err)
				continue
			}
			r.last = f
		}
		for _, p := range r.opened {
			if p.Index == index && p.Hash() == hash {
				return p, nil
			}
		}
	}
	return nil, failure
}
