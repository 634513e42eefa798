package audit

import (
	"bytes"
	"errors"
	"io/fs"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/sig"
)

// A Checkpoint is a C2SP checkpoint: a log's name, its size and its Merkle root.
type Checkpoint struct {
	Origin string
	Size   int64
	Root   tlog.Hash
	// Note is the signed text that it was read from, cosignatures and all.
	Note []byte
}

func (c *Checkpoint) head() cosign.Head {
	return cosign.Head{Origin: c.Origin, Tree: tlog.Tree{N: c.Size, Hash: c.Root}}
}

// appendText appends the text that is signed.
func (c *Checkpoint) appendText(dst []byte) []byte { return c.head().Append(dst) }

// ParseCheckpoint reads a signed checkpoint. It does not check who signed it; SignedBy does.
func ParseCheckpoint(signed []byte) (*Checkpoint, error) {
	signed = cosign.Tidy(signed)
	h, err := cosign.Peek(signed)
	if err != nil {
		return nil, err
	} else if h.N == 0 {
		return nil, errors.New("it is the checkpoint of an empty log, which no gate writes")
	}
	return &Checkpoint{h.Origin, h.N, h.Hash, signed}, nil
}

// ReadCheckpoint reads a checkpoint file that a gate may be rewriting.
func ReadCheckpoint(dir fs.FS, name string) (*Checkpoint, error) {
	if info, err := fs.Stat(dir, name); err == nil && (info.Size() > cosign.MaxSize || !info.Mode().IsRegular()) {
		return nil, errors.New("it is not a file of at most 64 KiB")
	}
	var last []byte
	// It is overwritten in place, so believe it only once two reads agree.
	for range 1000 {
		text, err := fs.ReadFile(dir, name)
		if err != nil {
			return nil, err
		}
		if last != nil && bytes.Equal(text, last) {
			break
		}
		last = append([]byte{}, text...)
	}
	return ParseCheckpoint(last)
}

// SignedBy reports whether an agent's key signed the checkpoint.
func (c *Checkpoint) SignedBy(key identity.Key) bool {
	h, err := cosign.LogKey{Origin: c.Origin, Public: sig.Key(key)}.Open(c.Note)
	return err == nil && h == c.head()
}

// seal sets Note from the signature of the checkpoint's text.
func (c *Checkpoint) seal(key identity.Key, s sig.Signature) {
	c.Note = cosign.LogKey{Origin: c.Origin, Public: sig.Key(key)}.Seal(c.head(), s)
}
