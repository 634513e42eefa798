// Package cosign reads what others sign about a gate's log: a witness's
// cosignature (c2sp.org/tlog-cosignature) and a fleet log's proof of inclusion
// (c2sp.org/tlog-proof). It writes nothing, and uses no network.
//
// A cosignature says that a checkpoint was the largest that the witness had
// seen for the log, and extended all the others. A fleet proof says less: only
// that the checkpoint is on record, where an auditor can compare it with the rest.
package cosign

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// MaxSize bounds a signed checkpoint, a proof, and any answer about one.
const MaxSize = 64 << 10

// maxLeaves keeps the arithmetic of package tlog from overflowing.
const maxLeaves = 1 << 62

// A Head is what a checkpoint says: that the named log was once this tree.
type Head struct {
	Origin string
	tlog.Tree
}

// Append appends the text of the checkpoint, which is what is signed.
func (h Head) Append(dst []byte) []byte {
	dst = append(append(dst, h.Origin...), '\n')
	dst = append(strconv.AppendInt(dst, h.N, 10), '\n')
	return append(base64.StdEncoding.AppendEncode(dst, h.Hash[:]), '\n')
}

func (h Head) String() string { return string(h.Append(nil)) }

// Peek reads what a signed checkpoint says, and checks no signature.
func Peek(signed []byte) (Head, error) {
	text, _, found := strings.Cut(string(signed), "\n\n")
	if !found || len(signed) > MaxSize {
		return Head{}, errNotCheckpoint
	}
	return parseHead(text + "\n")
}

var errNotCheckpoint = errors.New("it is not a checkpoint: an origin, a size and a root on three lines, then a blank line and signatures")

// parseHead accepts only the text that String gives.
func parseHead(text string) (h Head, err error) {
	if lines := strings.SplitN(text, "\n", 4); len(lines) == 4 {
		h.Origin = lines[0]
		h.N, _ = strconv.ParseInt(lines[1], 10, 64)
		h.Hash, _ = tlog.ParseHash(lines[2])
	}
	if h.Origin == "" || h.N < 0 || h.N >= maxLeaves || h.String() != text {
		return Head{}, errNotCheckpoint
	}
	return h, nil
}

// errUnsigned means that a checkpoint has no signature by the key in question.
var errUnsigned = errors.New("the checkpoint has no signature by that key")

// open reads a checkpoint that v must have signed.
func open(signed []byte, v note.Verifier) (Head, note.Signature, error) {
	if len(signed) > MaxSize {
		return Head{}, note.Signature{}, fmt.Errorf("a checkpoint is at most %d bytes", MaxSize)
	}
	n, err := note.Open(signed, note.VerifierList(v))
	if _, unknown := errors.AsType[*note.UnverifiedNoteError](err); unknown {
		err = errUnsigned
	}
	if err != nil {
		return Head{}, note.Signature{}, err
	}
	h, err := parseHead(n.Text)
	return h, n.Sigs[0], err
}

func appendSignature(signed []byte, s note.Signature) []byte {
	return fmt.Appendf(signed, "— %s %s\n", s.Name, s.Base64)
}

// Tidy undoes what an editor or a shell does to a saved checkpoint or proof:
// a byte-order mark, CRLF, spaces around lines, and blank lines gained or lost at the ends.
func Tidy(saved []byte) (tidy []byte) {
	for line := range bytes.Lines(bytes.TrimSpace(bytes.TrimPrefix(saved, []byte("\ufeff")))) {
		tidy = append(append(tidy, bytes.TrimSpace(line)...), '\n')
	}
	return tidy
}
