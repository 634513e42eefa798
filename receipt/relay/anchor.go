package relay

import (
	"crypto/sha256"
	"slices"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

const (
	typeAgentAnchor      check.Type = "agent-settlement-anchor-proof"
	typeFederationAnchor check.Type = "federation-settlement-anchor-proof"

	plainTree  = "merkle-sha256-plain-v1"
	taggedTree = "merkle-sha256-rfc6962-v2"
)

var (
	batchShape = []check.Member{
		{Name: "batch_id", Form: check.Name},
		{Name: "leaf_count", Form: check.Count},
		{Name: "merkle_root", Form: check.Digest},
		{Name: "relay_id", Form: check.Name},
		{Name: "relay_public_key", Form: check.PublicKey},
	}
	pathShape = []check.Member{
		{Name: "layer_sizes", Form: check.List},
		{Name: "leaf_index", Form: check.Count},
		{Name: "siblings", Form: check.Texts},
	}
)

// An anchor is a kind of proof that a record is in a batch. The kinds differ only in their members' names.
type anchor struct {
	record                string // what it anchors
	id, hash, first, last string
}

var (
	credentialAnchor = anchor{"credential", "credential_id", "credential_hash", "first_issued_at", "last_issued_at"}
	settlementAnchor = anchor{"settlement", "settlement_id", "settlement_hash", "first_settled_at", "last_settled_at"}
)

func (a *anchor) check(c *check.Run, doc canon.Doc) {
	own := []check.Member{{Name: a.hash, Form: check.Digest}, {Name: a.first, Form: check.Instant}, {Name: a.last, Form: check.Instant}}
	signed := []string{"batch_id", "merkle_root", "leaf_count", a.first, a.last, "relay_id", "suite"}
	rest := []string{
		a.id, a.hash, "leaf_index", "siblings", "layer_sizes", "relay_public_key", "batch_signature", "anchor", "tree_hash_version",
	}
	if !c.Shape(doc, batchShape) || !c.Shape(doc, own) || !c.Only(doc, slices.Concat(signed, rest)...) {
		return
	}
	version := doc.Get("tree_hash_version")
	if !version.Missing() && !requireVersion(c, doc, "tree_hash_version", plainTree, taggedTree) {
		return
	}
	s, ok := hexSignature(c, doc, "batch_signature")
	if !ok {
		return
	}
	key, _ := sig.KeyFromHex(doc.Get("relay_public_key").Raw())
	if _, ok := c.SignedByOne([]sig.Key{key}, c.Without(doc, rest...), s); !ok {
		return
	}
	c.BindName(doc.Text("relay_id"), key, doc.Int(a.last))
	t := tree{root: digestOf(doc.Get("merkle_root")), leaves: doc.Int("leaf_count"), tagged: version.Is(taggedTree)}
	leaf := digestOf(doc.Get(a.hash))
	t.checkPath(c, leaf, doc)
	c.Fact("states", "a %s is in batch %.80s, of %d", a.record, doc.Text("batch_id"), t.leaves)
	c.NotChecked("that the batch is on any chain, since its anchor is not signed; the " + a.record + "'s own signature")
	a.checkRecord(c, doc, t, leaf)
}

// checkRecord finds the record that the leaf stands for. The proof's own word for it is not signed.
func (a *anchor) checkRecord(c *check.Run, doc canon.Doc, t tree, leaf [32]byte) {
	if c.Trust.Subject == nil {
		c.NotProved("subject_missing", "pass the "+a.record+" with --subject", "%s is not signed, so nothing says which %s it is", a.id, a.record)
		return
	}
	record, ok := t.find(c.Trust, leaf)
	if !ok {
		failSubject(c, a.record)
		return
	}
	if record.Has(a.id) {
		requireSame(c, doc, record, a.record, a.id)
	} else {
		c.NotChecked(a.id + ", which is not signed")
	}
	if *a == settlementAnchor && c.Path == "" {
		nameSettlementAnchor(c, record)
	}
}

// nameSettlementAnchor settles the type, which only the record shows.
func nameSettlementAnchor(c *check.Run, record canon.Doc) {
	found := typeAgentAnchor
	if record.Has("upstream_relay_id") {
		found = typeFederationAnchor
	}
	c.Type = string(found)
	c.Expected(found)
}

// A tree is a Merkle tree in which a node with no sibling moves up unchanged.
type tree struct {
	root   [32]byte
	leaves int64
	tagged bool // leaves and pairs have the prefixes of RFC 6962
}

func (t tree) find(trust *check.Trust, leaf [32]byte) (canon.Doc, bool) {
	subjects := trust.Subjects()
	if t.tagged {
		subjects = trust.SubjectsByLeaf()
	}
	record, ok := subjects[leaf]
	return record, ok
}

func (t tree) pair(left, right [32]byte) [32]byte {
	text := make([]byte, 0, 65)
	if t.tagged {
		text = append(text, 1)
	}
	return sha256.Sum256(append(append(text, left[:]...), right[:]...))
}

// checkPath follows a proof from a leaf to the root. The sizes of the layers come from the signed number
// of leaves, and not from the proof, or else an inner node could pass for a leaf.
func (t tree) checkPath(c *check.Run, node [32]byte, proof canon.Doc) {
	if !c.Shape(proof, pathShape) {
		return
	}
	var siblings [][32]byte
	for _, sibling := range proof.Get("siblings").Items() {
		siblings = append(siblings, digestOf(sibling))
	}
	var stated, sizes []int64
	index := proof.Int("leaf_index")
	ok := proof.Get("layer_sizes").Decode(&stated) == nil && index < t.leaves
	for size := t.leaves; ok && size > 1; size, index = (size+1)/2, index/2 {
		sizes = append(sizes, size)
		switch {
		case index^1 >= size:
		case len(siblings) == 0:
			ok = false
		case index%2 == 0:
			node, siblings = t.pair(node, siblings[0]), siblings[1:]
		default:
			node, siblings = t.pair(siblings[0], node), siblings[1:]
		}
	}
	// The root's own layer may be listed too.
	sizesAgree := slices.Equal(stated, sizes) || slices.Equal(stated, append(sizes, 1))
	if !ok || !sizesAgree || len(siblings) > 0 || node != t.root {
		c.Fail("path_invalid", check.TamperedHint, "its path does not lead from its leaf to the signed root")
	}
}
