package audit

import (
	"io/fs"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/logfile"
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
	c, err := logfile.ParseCheckpoint(signed)
	return (*Checkpoint)(c), err
}

// ReadCheckpoint reads a checkpoint file that a gate may be rewriting.
func ReadCheckpoint(dir fs.FS, name string) (*Checkpoint, error) {
	c, err := logfile.ReadCheckpoint(dir, name)
	return (*Checkpoint)(c), err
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
