package check

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// Options has the same fields as chit.Options, which documents them and is
// converted to it. A field that only some kinds read needs a row in demands.
type Options struct {
	Keys       []string
	Signer     string
	Identities [][]byte
	Guardians  []string
	Expect     string
	At         time.Time
	Strict     bool
	Verdict    string

	Grant           []byte
	Revocations     [][]byte
	RevocationsAsOf time.Time
	Subject         []byte
	Ordering        bool
	Audience        string

	Head        string
	Checkpoint  []byte
	Witnesses   []string
	Quorum      int
	WitnessAge  time.Duration
	Fleet       string
	AgeIdentity []byte
	Stream      string

	Content      string
	ContentFS    fs.FS
	ArtifactType string
	Mode         string

	Roots         []byte
	ClockSkew     time.Duration
	BundleID      string
	RPID          string
	ApplicationID []byte

	Agent     string
	Chain     uint64
	Action    string
	Owners    []string
	Secret    []byte
	BlockHash string

	Explain  bool
	Progress func(n int)
}

// A Pin is a trusted key, for one id or, if ID is empty, for any.
type Pin struct {
	ID  string
	Key sig.Key
}

// Trust is Options made ready for use. It is read-only while artifacts are checked.
type Trust struct {
	Options
	Now          int64 // At, in Unix milliseconds
	Pins         []Pin
	GuardianKeys []sig.Key
	// Histories holds the known identities; see [Trust.AddHistory].
	Histories map[string]*History
	named     []string // the ids of those that are Named
	// Pinned is true when the caller named identity files, so that the signer must have one.
	Pinned   bool
	GrantDoc canon.Doc // its signature has yet to be checked
	// Revoked looks for a grant among the validly signed revocations. It may be nil.
	Revoked func(t *Trust, grant GrantRef) Revoked
	// Handed is shared by every copy.
	Handed *HandedKeys

	body     *bodyCache
	subjects *subjects
}

// NewTrust parses the keys in o. Package chit adds the files.
func NewTrust(o Options) (*Trust, error) {
	if o.At.IsZero() {
		o.At = time.Now()
	}
	t := &Trust{Options: o, Now: o.At.UnixMilli(), Handed: new(HandedKeys), body: new(bodyCache), subjects: new(subjects)}
	// A slip here would otherwise be reported as a rewritten chain.
	if _, ok := t.HeadHash(); o.Head != "" && !ok {
		return nil, errors.New("a chain's head is a hash of 64 hex digits, in full")
	}
	for i, text := range o.Keys {
		cut := strings.LastIndexByte(text, '=')
		key, err := sig.ParseKey(text[cut+1:])
		if err != nil {
			return nil, fmt.Errorf("trusted key %d: %w", i+1, err)
		}
		t.Pins = append(t.Pins, Pin{ID: strings.TrimSpace(text[:max(cut, 0)]), Key: key})
	}
	for i, text := range o.Guardians {
		key, err := sig.ParseKey(text)
		if err != nil {
			return nil, fmt.Errorf("guardian %d: %w", i+1, err)
		}
		t.GuardianKeys = append(t.GuardianKeys, key)
	}
	return t, nil
}

// HeadHash decodes Head.
func (t *Trust) HeadHash() (hash [32]byte, ok bool) {
	text := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(t.Head)), "0x")
	text = strings.TrimPrefix(text, "sha256:")
	ok = sig.DecodeHex(hash[:], []byte(strings.TrimPrefix(text, `\x`))) // as PostgreSQL prints it
	return hash, ok
}

// KeysFor lists the keys that the caller offers for an id: pins, then the keys of its identity file.
func (t *Trust) KeysFor(id string) []sig.Key {
	var keys []sig.Key
	for _, p := range t.Pins {
		if p.ID == "" || sig.SameID(p.ID, id) {
			keys = append(keys, p.Key)
		}
	}
	if h := t.History(id); h != nil {
		for _, w := range slices.Backward(h.Windows) {
			keys = append(keys, w.Key)
		}
	}
	if key, ok := sig.KeyFromDID(id); ok {
		keys = append(keys, key)
	}
	return keys
}

// AllKeys lists every key that the caller named, for an artifact that names no signer.
func (t *Trust) AllKeys() []sig.Key {
	var keys []sig.Key
	for _, p := range t.Pins {
		keys = append(keys, p.Key)
	}
	for h := range t.NamedHistories() {
		for _, w := range h.Windows {
			keys = append(keys, w.Key)
		}
	}
	return keys
}

// FollowPins copies t so that a pin on any key of a succession stands for its last key.
func (t *Trust) FollowPins(windows []Window) *Trust {
	followed := *t
	followed.Pins = slices.Clone(t.Pins)
	for i, p := range followed.Pins {
		if slices.ContainsFunc(windows, func(w Window) bool { return w.Key == p.Key }) {
			followed.Pins[i].Key = windows[len(windows)-1].Key
		}
	}
	return &followed
}
