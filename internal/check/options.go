package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// Options are what the caller trusts and expects. Each field is the flag of
// `chit verify` with the like name; files are given by their content. The
// zero value trusts nothing but what an artifact can prove by itself.
type Options struct {
	Keys       []string  // "KEY" or "ID=KEY", as hex or did:key; the signer must be among them
	Signer     string    // the id that must have signed
	Expect     string    // the type that each artifact must have
	Identities [][]byte  // the signers' identity files
	Guardians  []string  // pinned guardian keys
	At         time.Time // the time of checking; now if zero
	Strict     bool      // a result_hash that does not match is invalid
	Verdict    string    // what an approval decision must say

	Grant           []byte    // the standing delegation that a token names
	Revocations     [][]byte  // each holds revocations, as JSON, an array or lines
	RevocationsAsOf time.Time // when they were gathered, if known
	Subject         []byte    // the document that a grant's subject binding names
	// Ordering judges a token's grant at the token's own time, not by the clock.
	// It cannot show that a token is live, so the result is at best unproven.
	Ordering bool
	Audience string // whom an auth token must be for

	Head       string        // the hash at which a chain must end
	Checkpoint []byte        // an earlier checkpoint that a log must extend
	Witnesses  []string      // witness keys, in the signed-note form
	Quorum     int           // how many of them must have cosigned; all if zero
	WitnessAge time.Duration // older cosignatures do not count; if zero, those over a day old are unproven
	Fleet      string        // the key of a fleet log that must hold a log's checkpoint
	// AgeIdentity is the auditor's age identity file, which opens the payloads in a bundle.
	AgeIdentity []byte
	Stream      string // one stream of an Oracle log

	Content      string // path of the file that a content manifest covers
	ArtifactType string // what a content manifest must call that file
	Mode         string // a deletion certificate's deployment mode

	Roots         []byte        // attestation roots, as PEM
	ClockSkew     time.Duration // leeway for a credential's dates
	BundleID      string        // App Attest bundle id
	RPID          string        // WebAuthn relying party
	ApplicationID []byte        // Android attestation application id

	Agent     string   // the address that a capability must be for
	Chain     uint64   // the chain id that it must cover
	Action    string   // the action that it must cover
	Owners    []string // the addresses that may have issued it
	Secret    []byte   // the MAC key of Oracle's guards
	BlockHash string   // a trusted block that a settlement proof must lead to

	// Progress, if set, is called now and then with the number of artifacts
	// or entries done since the last call.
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
	// Pinned is true when the caller named identity files, so that the signer must have one.
	Pinned   bool
	GrantDoc canon.Doc // its signature has yet to be checked
	// Revoked finds a well-signed revocation of a grant by its delegator's key.
	// The second result is false when there were no revocations to look in.
	Revoked func(grantID string, delegator sig.Key) (signature string, looked bool)

	body *bodyCache
}

// NewTrust parses the keys in o. Package chit adds the files.
func NewTrust(o Options) (*Trust, error) {
	if o.At.IsZero() {
		o.At = time.Now()
	}
	t := &Trust{Options: o, Now: o.At.UnixMilli(), body: new(bodyCache)}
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
	for _, h := range t.Histories {
		for _, w := range h.Windows {
			if h.Named {
				keys = append(keys, w.Key)
			}
		}
	}
	return keys
}
