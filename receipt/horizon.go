package receipt

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// maxWitnesses bounds the work on one certificate: each witness signs all of it.
const maxWitnesses = 256

var (
	horizonShape = []check.Member{
		{Name: "subject", Form: check.Object},
		{Name: "store_id", Form: check.Name},
		{Name: "horizon_ts", Form: check.Instant},
		{Name: "witnessed_by", Form: check.List},
		{Name: "federation_graph_anchor", Form: check.Object, Optional: true},
		{Name: "issued_at", Form: check.Instant},
	}
	horizonSubjectShape = []check.Member{{Name: "kind", OneOf: []string{"motebit", "operator"}}}
	anchorShape         = []check.Member{
		{Name: "algo", OneOf: []string{"merkle-sha256-v1"}},
		{Name: "merkle_root", Form: check.Digest},
		{Name: "leaf_count", Form: check.Count},
	}
	tombstoneShape = []check.Member{
		{Name: "target_id", Form: check.Name},
		{Name: "target_type", OneOf: []string{"memory", "event", "identity"}},
		{Name: "deleted_at", Form: check.Instant},
		{Name: "deleted_by", Form: check.Text},
		{Name: "tombstone_hash", Form: check.Digest},
	}
)

func checkHorizon(c *check.Run, doc canon.Doc) {
	signer, by := doc.Get("subject").Doc(), subject
	if signer.Get("kind").Is("operator") {
		by = operator
	}
	if !c.Shape(doc, horizonShape) || !c.ShapeAt("subject", signer, horizonSubjectShape) || !c.ShapeAt("subject", signer, roleShapes[by]) {
		return
	}
	if anchor := doc.Get("federation_graph_anchor").Doc(); !anchor.Value().Missing() {
		if !c.ShapeAt("federation_graph_anchor", anchor, anchorShape) {
			return
		}
		if anchor.Int("leaf_count") == 0 && !hashIs(anchor.Get("merkle_root"), nil) {
			c.Fail("bad_anchor", check.TamperedHint, "its anchor has no leaves, but not the root of an empty tree")
			return
		}
	}
	id, at := signer.Text(roleShapes[by][0].Name), doc.Int("issued_at")
	s, ok := standardSignature(c, doc)
	if !ok {
		return
	}
	key, ok := signedBy(c, id, c.Without(doc, "signature"), s, at)
	if !ok {
		return
	}
	witnesses := checkWitnesses(c, doc, key, at)
	if c.Explain {
		c.Fact("cut", "the log %s, before %s", doc.Text("store_id"), check.Time(doc.Int("horizon_ts")))
		c.Fact("witnesses", "%d", witnesses)
		c.NotChecked("that the witnesses are enough, or belong to the federation")
	}
}

// checkWitnesses counts the witnesses, all of whom must have signed.
func checkWitnesses(c *check.Run, doc canon.Doc, issuer sig.Key, at int64) int {
	message, seen := c.Without(doc, "signature", "witnessed_by"), []sig.Key{issuer}
	for i, item := range doc.Get("witnessed_by").Items() {
		if i == maxWitnesses || i*len(message) > canon.MaxSize {
			c.Fail("too_large", "", "it has more than %d witnesses, or they sign more than 16 MiB between them", maxWitnesses)
		}
		if c.Failed() {
			break
		}
		c.Inside(fmt.Sprintf("witnessed_by[%d]", i), func() {
			witness := item.Doc()
			if !c.Shape(witness, roleShapes[subject]) {
				return
			}
			s, ok := c.B64(witness, "signature")
			if !ok {
				return
			}
			key, ok := signedBy(c, witness.Text("motebit_id"), message, s, at)
			if ok && slices.Contains(seen, key) {
				c.NotProved("same_signer", "do not count it as a witness", "its key has already signed this certificate")
			} else if ok {
				seen = append(seen, key)
			}
		})
	}
	return len(seen) - 1
}

// checkTombstone reads the older form of certificate, which nobody signs.
func checkTombstone(c *check.Run, doc canon.Doc) {
	if !c.Shape(doc, tombstoneShape) {
		return
	}
	text := fmt.Appendf(nil, "%s:%s:%d:%s", doc.Get("target_id").AppendUTF8(nil), doc.Text("target_type"), doc.Int("deleted_at"),
		doc.Get("deleted_by").AppendUTF8(nil))
	if !hashIs(doc.Get("tombstone_hash"), text) {
		c.Fail("hash_mismatch", check.TamperedHint, "tombstone_hash is not the hash of what it states")
	}
	c.NotProved("unsigned", "ask for a signed certificate", "this older form has no signature, so anyone could have written it")
}

// hashIs reports whether a JSON string is the SHA-256 of data.
func hashIs(claimed canon.Value, data []byte) bool { return digestIs(claimed, sha256.Sum256(data)) }

func digestIs(claimed canon.Value, sum [32]byte) bool {
	var digest [32]byte
	return sig.DecodeHex(digest[:], claimed.Raw()) && digest == sum
}
