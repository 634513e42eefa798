package peer

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

var agentVersions = []string{"0.1.0", "0.2.0", "0.2.1", "0.3.0", "0.4.0", "0.5.0"}

var (
	agentShape = []check.Member{
		{Name: "credentialSubject", Form: check.Object},
		{Name: "id", Form: check.Name},
		{Name: "issuer", Form: check.Object},
		{Name: "proof", Form: check.Object},
	}
	idShape         = []check.Member{{Name: "id", Form: check.Name}}
	agentProofShape = []check.Member{
		{Name: "proofValue", Form: check.Name},
		{Name: "type", OneOf: []string{"Ed25519Signature2020"}},
	}
	agentSubjectShape = []check.Member{
		{Name: "action", Form: check.Object},
		{Name: "chain", Form: check.Object},
		{Name: "keyRotation", Form: check.Object, Optional: true},
		{Name: "outcome", Form: check.Object},
		{Name: "principal", Form: check.Object},
	}
	agentActionShape = []check.Member{
		{Name: "id", Form: check.Name},
		{Name: "risk_level", Form: check.Name},
		{Name: "timestamp", Form: check.Name},
		{Name: "type", Form: check.Name},
	}
	agentChainShape = []check.Member{
		{Name: "chain_id", Form: check.Name},
		{Name: "sequence", Form: check.Count},
		{Name: "terminal", Form: check.Bool, Optional: true},
	}
	rotationShape = []check.Member{
		{Name: "event_type", OneOf: []string{"key_rotated"}},
		{Name: "new_algorithm", OneOf: []string{"ed25519"}},
		{Name: "old_algorithm", OneOf: []string{"ed25519"}},
		{Name: "signed_with", OneOf: []string{"old"}},
	}
)

func isAgentReceipt(doc canon.Doc) bool { return doc.Get("type").Includes("AgentReceipt") }

// An agentReceipt is what a chain needs to know of one receipt.
type agentReceipt struct {
	issuer, chain   string
	sequence, at    int64
	hash, previous  hash
	first, terminal bool
	signature       sig.Signature
	rotation        *rotation

	// key signed it, and offered means that it is one of the caller's. If none was found, message is kept to try those that rotations name.
	key     sig.Key
	offered bool
	message []byte
}

// A rotation hands a chain on to a new key.
type rotation struct {
	from hash // the old key's fingerprint
	to   sig.Key
}

// readAgentReceipt checks all but the signature, and gives the signed text.
func readAgentReceipt(c *check.Run, doc canon.Doc) (r *agentReceipt, message []byte) {
	if version := doc.Get("version"); !slices.ContainsFunc(agentVersions, version.Is) {
		unknownVersion(c, "version", version)
		return nil, nil
	}
	issuer := doc.Get("issuer").Doc()
	subject := doc.Get("credentialSubject").Doc()
	proof := doc.Get("proof").Doc()
	chain := subject.Get("chain").Doc()
	ok := c.Shape(doc, agentShape) && c.ShapeAt("issuer", issuer, idShape) && c.ShapeAt("proof", proof, agentProofShape) &&
		c.ShapeAt("credentialSubject", subject, agentSubjectShape) && c.ShapeAt("credentialSubject.chain", chain, agentChainShape) &&
		c.ShapeAt("credentialSubject.action", subject.Get("action").Doc(), agentActionShape)
	if !ok {
		return nil, nil
	}
	r = &agentReceipt{issuer: issuer.Text("id"), chain: chain.Text("chain_id"), sequence: chain.Int("sequence")}
	link := chain.Get("previous_receipt_hash")
	r.first = link.Kind() == 'n'
	r.terminal = chain.Get("terminal").Kind() == 't'
	r.previous, ok = prefixedHash(link, "sha256:")
	if !ok && !r.first {
		c.Fail("malformed", check.TamperedHint, "previous_receipt_hash must be null, or sha256: and 64 hex digits")
	}
	digits, prefixed := bytes.CutPrefix(proof.Get("proofValue").Raw(), []byte("u"))
	r.signature, ok = sig.ParseB64(digits)
	if !ok || !prefixed {
		c.Fail("malformed_signature", check.TamperedHint, "proofValue is not u and 86 characters of base64url")
	}
	r.at, _ = c.Date(doc, "issuanceDate")
	if change := subject.Get("keyRotation"); !change.Missing() {
		r.rotation = readRotation(c, change.Doc())
	}
	if c.Failed() {
		return nil, nil
	}
	message = c.Without(doc, "proof")
	r.hash = sha256.Sum256(message)
	return r, message
}

func readRotation(c *check.Run, doc canon.Doc) *rotation {
	if !c.ShapeAt("credentialSubject.keyRotation", doc, rotationShape) {
		return nil
	}
	from, hasFrom := prefixedHash(doc.Get("old_key_fingerprint"), "sha256:")
	to, _ := prefixedHash(doc.Get("new_key_fingerprint"), "sha256:")
	digits, prefixed := strings.CutPrefix(doc.Text("new_public_key"), "u")
	key, err := base64.RawURLEncoding.DecodeString(digits)
	if !hasFrom || !prefixed || err != nil || len(key) != len(sig.Key{}) || sha256.Sum256(key) != to {
		c.Fail("malformed", check.TamperedHint, "its keyRotation does not name a new key with both keys' fingerprints")
		return nil
	}
	return &rotation{from, sig.Key(key)}
}

// rotatesFrom is false if the receipt hands on another key than the one that signed it.
func (r *agentReceipt) rotatesFrom(key sig.Key) bool {
	return r.rotation == nil || r.rotation.from == sha256.Sum256(key[:])
}

const unsignedProof = "the members of proof, such as created, which are not signed"

func checkAgentReceipt(c *check.Run, doc canon.Doc) {
	r, message := readAgentReceipt(c, doc)
	if r == nil {
		return
	}
	c.Detail("hash", "sha256:"+hex.EncodeToString(r.hash[:]))
	keys := c.KeysFor(r.issuer)
	if len(keys) == 0 {
		noKey(c, r.issuer)
		return
	}
	key, ok := c.SignedByOne(keys, message, r.signature)
	if !ok {
		return
	}
	bind(c, r.issuer, key, r.at)
	if !r.rotatesFrom(key) {
		c.Fail("wrong_rotation", check.TamperedHint, "it hands on another key than the one that signed it")
	}
	if c.Explain {
		subject := doc.Get("credentialSubject").Doc()
		c.Fact("states", "%.80s, for %.80s: %.40s", subject.Get("action").Doc().Text("type"),
			subject.Get("principal").Doc().Text("id"), subject.Get("outcome").Doc().Text("status"))
		c.Fact("dated", "%s", check.Time(r.at))
		c.NotChecked("that the action was allowed: a receipt is written afterwards")
		c.NotChecked("its place in its chain, and " + unsignedProof)
	}
}
