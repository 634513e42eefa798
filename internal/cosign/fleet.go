package cosign

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"
)

const entryHeader = "chit-fleet/v1\n"

// MaxEntrySize bounds an entry of a fleet log.
const MaxEntrySize = 2 << 10

// An Entry is one leaf of a fleet log: a gate's checkpoint, after the key that
// signed it, so that a reader needs no list of gates.
//
//	chit-fleet/v1
//	chit/0f…+1a2b3c4d+AX…
//	chit/0f…
//	42
//	gTpN…=
//
//	— chit/0f… Gis8…
type Entry struct {
	Key LogKey
	Head
}

// FormatEntry gives the entry for a checkpoint that key has signed.
func FormatEntry(key LogKey, signed []byte) []byte {
	return fmt.Appendf(nil, "%s%s\n%s", entryHeader, key, signed)
}

// SplitEntry gives the two parts of an entry, neither of them checked.
func SplitEntry(data []byte) (key string, signed []byte, err error) {
	rest, isEntry := bytes.CutPrefix(data, []byte(entryHeader))
	line, signed, _ := bytes.Cut(rest, []byte("\n"))
	if !isEntry || len(signed) == 0 || len(data) > MaxEntrySize {
		return "", nil, errors.New("an entry is the line chit-fleet/v1, a verifier key and a signed checkpoint")
	}
	return string(line), signed, nil
}

// OpenEntry reads an entry and checks its signature.
func OpenEntry(data []byte) (Entry, error) {
	text, _, err := SplitEntry(data)
	if err != nil {
		return Entry{}, err
	}
	key, err := ParseLogKey(text)
	if err != nil {
		return Entry{}, err
	}
	return key.OpenEntry(data)
}

// OpenEntry reads an entry that must be k's. It accepts one encoding, so that
// nobody without the key can make a new entry out of an old one.
func (k LogKey) OpenEntry(data []byte) (Entry, error) {
	_, signed, err := SplitEntry(data)
	if err != nil {
		return Entry{}, err
	}
	h, s, err := k.open(signed)
	if err != nil {
		return Entry{}, err
	}
	_, err = base64.StdEncoding.Strict().DecodeString(s.Base64)
	if err != nil || !bytes.Equal(data, FormatEntry(k, appendSignature([]byte(h.String()+"\n"), s))) {
		return Entry{}, errors.New("an entry holds the gate's own signature and nothing more")
	}
	return Entry{k, h}, nil
}

// ProofFile is where, in a gate's log folder, the latest proof from k's fleet log is kept.
func (k LogKey) ProofFile() string { return "fleet-" + k.verifierKey().fingerprint() + ".tlog-proof" }

// An Inclusion is a fleet log's statement that it holds an entry.
type Inclusion struct {
	Entry
	Index int64
	Fleet Head
}

// OpenProof checks what FormatProof made, for the fleet log whose key is k.
func (k LogKey) OpenProof(data []byte) (Inclusion, error) {
	if len(data) > MaxSize {
		return Inclusion{}, fmt.Errorf("a proof is at most %d bytes", MaxSize)
	}
	p, err := ParseProof(data)
	if err != nil {
		return Inclusion{}, err
	}
	fleet, err := k.Open(p.Checkpoint)
	if err != nil {
		return Inclusion{}, fmt.Errorf("the fleet log's checkpoint: %w", err)
	}
	if tlog.CheckRecord(p.Path, fleet.N, fleet.Hash, p.Index, tlog.RecordHash(p.Extra)) != nil {
		return Inclusion{}, errors.New("the proof does not lead from its entry to the fleet log's root")
	}
	entry, err := OpenEntry(p.Extra)
	if err != nil {
		return Inclusion{}, fmt.Errorf("the gate's checkpoint: %w", err)
	}
	return Inclusion{entry, p.Index, fleet}, nil
}
