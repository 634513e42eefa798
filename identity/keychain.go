package identity

import (
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// A KeyChain is the part of an identity file that ties its key to its id. It
// leaves out the thresholds, the devices and the owner's name.
type KeyChain struct {
	ID         string       `json:"motebit_id"`
	Key        Key          `json:"public_key"`
	Succession []Succession `json:"succession,omitempty"`
	Guardian   Key          `json:"guardian_public_key,omitzero"` // only after a recovery
}

// KeyChain gives the file's chain of keys.
func (f *File) KeyChain() KeyChain {
	p := KeyChain{ID: f.ID, Key: f.Key(), Succession: f.Succession}
	for _, s := range f.Succession {
		if s.Recovery && f.Guardian != nil {
			p.Guardian = f.Guardian.PublicKey
		}
	}
	return p
}

// Verify verifies the chain. It gives a File that has only an id, a key and
// Windows, or nil if the chain fails. Recoveries count as they do in a file.
func (p *KeyChain) Verify(c *check.Run) *File {
	var own []sig.Key
	if p.Guardian != (Key{}) {
		own = []sig.Key{sig.Key(p.Guardian)}
	}
	if len(p.Succession) > MaxRotations {
		c.Fail("too_large", "", "it has more than %d changes of key", MaxRotations)
		return nil
	}
	var line lineage
	for i, s := range p.Succession {
		c.Inside(recordPath("succession", i), func() {
			if doc, err := canon.Marshal(s); err != nil {
				c.Fail("malformed", check.TamperedHint, "%v", err)
			} else {
				line.add(c, checkRecord(c, doc, c.Trust.GuardianKeys, own))
			}
		})
	}
	if len(line.windows) == 0 {
		line.windows = []check.Window{{Key: sig.Key(p.Key), Until: check.Open}}
	}
	if line.windows[len(line.windows)-1].Key != sig.Key(p.Key) {
		c.Fail("succession_broken", check.TamperedHint, "its changes of key do not end at the key that signed it")
	}
	if c.Failed() {
		return nil
	}
	f := &File{ID: p.ID}
	f.setWindows(line.windows)
	f.Identity.PublicKey = p.Key
	return f
}
