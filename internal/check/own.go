package check

import (
	"fmt"
	"slices"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// SelfCheck is Alone for an artifact that key has just signed, and which need not carry that key.
func SelfCheck(key sig.Key, doc canon.Doc, check func(*Run, canon.Doc)) ([]byte, error) {
	err := Standalone(func(c *Run) {
		c.Trust.Pins = []Pin{{Key: key}}
		check(c, doc)
	})
	if err != nil {
		return nil, fmt.Errorf("not signed: %w", err)
	}
	return doc.Value(), nil
}

// ShapeAt is Shape for the object at a path.
func (c *Run) ShapeAt(path string, doc canon.Doc, members []Member) (ok bool) {
	c.Inside(path, func() { ok = c.Shape(doc, members) })
	return ok
}

// Only fails a document that has members besides the named ones, for formats
// whose signature leaves such members out.
func (c *Run) Only(doc canon.Doc, names ...string) bool {
next:
	for member := range doc.Members() {
		for _, name := range names {
			if member.Is(name) {
				continue next
			}
		}
		c.Fail("unsigned_member", TamperedHint, "its member %.60s is outside the signature, so anyone could have added it", member)
		return false
	}
	return true
}

// BindName is Bind for formats that may name their signer by did:key. The key's
// own did:key says nothing more than the key, so it stands for any id that the
// caller knows the key by.
func (c *Run) BindName(name string, key sig.Key, at int64) Binding {
	if c.IsDID(name, key) {
		name = ""
	}
	return c.Bind(name, key, at)
}

// KeysFor is Trust.KeysFor with the key that id derives from put first, since a
// batch presumes that the first key is the one that signed.
func (c *Run) KeysFor(id string) []sig.Key {
	keys := c.Trust.KeysFor(id)
	if len(keys) > 1 && c.Trust.History(id) == nil {
		i := max(0, slices.IndexFunc(keys, func(k sig.Key) bool { names := c.spell(k); return names.id == id || names.did == id }))
		keys[0], keys[i] = keys[i], keys[0]
	}
	return keys
}

// IsDID reports whether name is key's did:key.
func (c *Run) IsDID(name string, key sig.Key) bool { return name == c.spell(key).did }
