package payload

import (
	"errors"
	"fmt"

	"filippo.io/age"

	"github.com/chit/chit/internal/homedir"
)

// ErrAbsent means that a home holds no payload for an entry.
var ErrAbsent = errors.New("no payload is stored for it")

// A Reader finds the payloads of entries. It keeps one bucket of each
// sensitivity, so reading a log in order reads each file once.
type Reader struct {
	Dir  homedir.Dir
	Keys []age.Identity

	open map[string]*openBucket // by sensitivity
}

type openBucket struct {
	Bucket
	frames []Frame
	last   int // the frame that opened holds
	opened []*Payload
}

// Find gives the payload of an entry, which the entry's hash for it must cover.
func (r *Reader) Find(index int64, level fmt.Stringer, hash string) (*Payload, error) {
	want := BucketOf(level, index)
	b := r.open[want.Sensitivity]
	if b == nil || b.Bucket != want {
		b = &openBucket{Bucket: want, last: -1}
		for f, err := range want.Frames(r.Dir) {
			if err != nil {
				return nil, err
			}
			b.frames = append(b.frames, f)
		}
		if r.open == nil {
			r.open = map[string]*openBucket{}
		}
		r.open[want.Sensitivity] = b
	}
	failure := ErrAbsent
	// A commit that failed can leave a frame for an index that a later one used.
	for i, f := range b.frames {
		if index < f.First || index > f.Last {
			continue
		}
		if i != b.last {
			opened, err := f.Open(r.Keys)
			if err != nil {
				failure = err
				continue
			}
			b.last, b.opened = i, opened
		}
		for _, p := range b.opened {
			if p.Index == index && p.Hash() == hash {
				return p, nil
			}
		}
	}
	return nil, failure
}
