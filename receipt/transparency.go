package receipt

import (
	"cmp"
	"crypto"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/draft"
	"github.com/chit/chit/internal/sig"
)

const transparencySpec = "motebit-transparency/draft-2026-04-14"

var (
	transparencyShape = []check.Member{
		{Name: "declared_at", Form: check.Instant},
		{Name: "relay_id", Form: check.Name},
		{Name: "relay_public_key", Form: check.PublicKey},
		{Name: "hash", Form: check.Digest},
	}
	transparencyMembers = []string{"content", "declared_at", "hash", "relay_id", "relay_public_key", "signature", "spec", "suite"}
)

// isTransparency recognises a transparency declaration of any version.
func isTransparency(doc canon.Doc) bool { return specStarts(doc, "motebit-transparency/") }

// checkTransparency verifies an operator's declaration of what it collects and keeps.
func checkTransparency(c *check.Run, doc canon.Doc) {
	if !knownSpec(c, doc, transparencySpec) || !c.Shape(doc, transparencyShape) || !c.Only(doc, transparencyMembers...) {
		return
	}
	message := c.Without(doc, "hash", "suite", "signature")
	if !hashIs(doc.Get("hash"), message) {
		c.Fail("hash_mismatch", check.TamperedHint, "its hash is not the hash of what it declares")
		return
	}
	if !c.Suite(doc, sig.SuiteHex) {
		return
	}
	s, ok := c.Hex(doc, "signature")
	if !ok {
		return
	}
	key, _ := sig.KeyFromHex(doc.Get("relay_public_key").Raw())
	_, ok = c.SignedByOne([]sig.Key{key}, message, s)
	if !ok {
		return
	}
	c.BindName(doc.Text("relay_id"), key, doc.Int("declared_at"))
	if c.Explain {
		c.Fact("declared", "%s", check.Time(doc.Int("declared_at")))
		c.Fact("content", "%s", doc.Get("content"))
		c.NotChecked("that the operator does as it declares, or that this is its latest declaration")
	}
}

// SignTransparency makes a transparency declaration from a JSON object, as `chit sign transparency`
// does. The object has "content", itself any JSON object, or is an earlier declaration to renew.
// If id is empty, it is the one that derives from the signer's key.
func SignTransparency(signer crypto.Signer, id string, text []byte) ([]byte, error) {
	key, err := sig.KeyOf(signer)
	if err != nil {
		return nil, err
	}
	id = cmp.Or(id, key.SovereignID())
	d, err := draft.Parse(text)
	if err != nil {
		return nil, err
	}
	var in struct {
		ID string `json:"relay_id"`
	}
	if err := cmp.Or(d.Require("content"), d.Decode(&in, "content", "spec", "declared_at", "relay_public_key", "hash")); err != nil {
		return nil, err
	}
	if err := draft.CheckSigner(in.ID, id); err != nil {
		return nil, err
	}
	if d.Get("content").Kind() != '{' {
		return nil, draft.ErrNotObject
	}
	doc, err := canon.Marshal(map[string]any{
		"spec": transparencySpec, "declared_at": time.Now().UnixMilli(),
		"relay_id": cmp.Or(in.ID, id), "relay_public_key": key, "content": d.Get("content"),
	})
	if err != nil {
		return nil, err
	}
	s, err := sig.Sign(signer, doc.Value())
	if err != nil {
		return nil, err
	}
	doc = doc.With("hash", fmt.Appendf(nil, `"%x"`, sha256.Sum256(doc.Value()))).
		With("suite", canon.String(sig.SuiteHex)).With("signature", canon.String(s.Hex()))
	return check.SelfCheck(key, doc, checkTransparency)
}
