package identity

import (
	"crypto/sha256"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

type savedFile struct {
	File    *File    `json:"file"`
	Windows []Window `json:"windows"`
}

// Save gives what [Parse] found in a file, as JSON for a cache.
func (f *File) Save() ([]byte, error) {
	return json.Marshal(savedFile{f, f.windows}, jsontext.AllowInvalidUTF8(true))
}

// Restore makes f what Save gave of the file with the given text. It checks that the file's
// key signed the text, and believes the rest: saved must come from where no stranger can write.
func (f *File) Restore(text, saved []byte) error {
	r := savedFile{File: f}
	if err := canon.Value(saved).Decode(&r); err != nil {
		return err
	}
	f.windows = r.Windows
	if len(f.windows) == 0 || f.windows[len(f.windows)-1].Key != f.Key() {
		return errors.New("the saved identity's keys do not end at its own")
	}
	return check.Standalone(func(c *check.Run) {
		if signed, s, ok := signedPart(c, text); ok {
			f.digest = sha256.Sum256(signed)
			c.SignedByOne([]sig.Key{sig.Key(f.Key())}, signed, s)
		}
	})
}
