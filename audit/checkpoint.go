package audit

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/sig"
)

// CheckpointFile is the name, in a log's folder, of its latest checkpoint.
const CheckpointFile = "checkpoint"

const maxCheckpoint = 64 << 10

// A Checkpoint is a C2SP checkpoint: a log's name, its size and its Merkle root.
type Checkpoint struct {
	Origin string
	Size   int64
	Root   tlog.Hash
	// Note is the signed text that it was read from, cosignatures and all.
	Note []byte
}

// appendText appends the text that is signed.
func (c *Checkpoint) appendText(dst []byte) []byte {
	dst = append(append(dst, c.Origin...), '\n')
	dst = append(strconv.AppendInt(dst, c.Size, 10), '\n')
	return append(base64.StdEncoding.AppendEncode(dst, c.Root[:]), '\n')
}

// ParseCheckpoint reads a signed checkpoint. It does not check who signed it; SignedBy does.
func ParseCheckpoint(signed []byte) (*Checkpoint, error) {
	// A note can hold no carriage return, so those that Git or Windows added are safe to drop.
	signed = bytes.TrimPrefix(signed, []byte("\ufeff"))
	c := &Checkpoint{Note: append(bytes.TrimSpace(bytes.ReplaceAll(signed, []byte("\r\n"), []byte("\n"))), '\n')}
	lines := strings.SplitN(string(c.Note), "\n", 4)
	if len(lines) == 4 && len(signed) <= maxCheckpoint {
		c.Origin = lines[0]
		c.Size, _ = strconv.ParseInt(lines[1], 10, 62)
		c.Root, _ = tlog.ParseHash(lines[2])
	}
	if c.Size < 1 || !bytes.HasPrefix(c.Note, append(c.appendText(nil), '\n')) {
		return nil, errors.New("it is not a checkpoint: an origin, a size and a root on three lines, then a blank line and signatures")
	}
	return c, nil
}

// ReadCheckpoint reads a checkpoint file that a gate may be rewriting.
func ReadCheckpoint(dir fs.FS, name string) (*Checkpoint, error) {
	if info, err := fs.Stat(dir, name); err == nil && (info.Size() > maxCheckpoint || !info.Mode().IsRegular()) {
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
	k, err := newNoteKey(c.Origin, key)
	if err != nil {
		return false
	}
	opened, err := note.Open(c.Note, note.VerifierList(k))
	return err == nil && opened.Text == string(c.appendText(nil))
}

// VerifierKey spells an agent's key as witnesses and fleet logs enrol it.
func VerifierKey(origin string, key identity.Key) (string, error) {
	return note.NewEd25519VerifierKey(origin, key[:])
}

// A noteKey lets package note judge by our signature rule, and format a signature already made.
type noteKey struct {
	note.Verifier
	key       identity.Key
	signature sig.Signature
}

func newNoteKey(origin string, key identity.Key) (*noteKey, error) {
	text, err := VerifierKey(origin, key)
	if err != nil {
		return nil, err
	}
	verifier, err := note.NewVerifier(text)
	if err != nil {
		return nil, fmt.Errorf("the origin %.80q cannot name a key: %w", origin, err)
	}
	return &noteKey{Verifier: verifier, key: key}, nil
}

func (k *noteKey) Verify(message, s []byte) bool {
	return len(s) == len(sig.Signature{}) && sig.Verify(k.key, message, sig.Signature(s))
}

func (k *noteKey) Sign([]byte) ([]byte, error) { return k.signature[:], nil }

// seal sets Note from the signature of the checkpoint's text.
func (c *Checkpoint) seal(key identity.Key, s sig.Signature) error {
	k, err := newNoteKey(c.Origin, key)
	if err != nil {
		return err
	}
	k.signature = s
	c.Note, err = note.Sign(&note.Note{Text: string(c.appendText(nil))}, k)
	return err
}
