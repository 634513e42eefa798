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
	chain := KeyChain{ID: f.ID, Key: f.Key(), Succession: f.Succession}
	for _, s := range f.Succession {
		if s.Recovery && f.Guardian != nil {
			chain.Guardian = f.Guardian.PublicKey
		}
	}
	return chain
}

// Verify checks the chain, with the given guardians pinned as for [Parse]. It gives a File
// that has only an id, a key and Windows. The id is proved only if that File is Sovereign.
func (chain *KeyChain) Verify(guardians ...Key) (*File, error) {
	c := &check.Run{Trust: &check.Trust{GuardianKeys: sig.ConvertKeys[sig.Key](guardians)}}
	f := chain.verify(c)
	if f == nil {
		return nil, check.Failure(c.Errors)
	}
	return f, nil
}

func (chain *KeyChain) verify(c *check.Run) *File {
	var own []sig.Key
	if chain.Guardian != (Key{}) {
		own = []sig.Key{sig.Key(chain.Guardian)}
	}
	if len(chain.Succession) > maxRotations {
		c.Fail("too_large", "", "it has more than %d changes of key", maxRotations)
		return nil
	}
	var keys windowBuilder
	for i, s := range chain.Succession {
		c.Inside(recordPath("succession", i), func() {
			if doc, err := canon.Marshal(s); err != nil {
				c.Fail("malformed", check.TamperedHint, "%v", err)
			} else {
				keys.add(c, checkRecord(c, doc, c.Trust.GuardianKeys, own))
			}
		})
	}
	if len(keys.windows) == 0 {
		keys.windows = []check.Window{{Key: sig.Key(chain.Key), Until: check.Open}}
	}
	if keys.windows[len(keys.windows)-1].Key != sig.Key(chain.Key) {
		c.Fail("succession_broken", check.TamperedHint, "its changes of key do not end at the key that signed it")
	}
	if c.Failed() {
		return nil
	}
	f := &File{ID: chain.ID}
	f.setWindows(keys.windows)
	f.Identity.PublicKey = chain.Key
	return f
}
