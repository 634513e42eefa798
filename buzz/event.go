package buzz

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math"

	"github.com/btcsuite/btcd/btcec/v2"
	"github.com/btcsuite/btcd/btcec/v2/schnorr"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

// A nostrKey is a BIP-340 public key: the x coordinate of a secp256k1 point.
type nostrKey [32]byte

func (k nostrKey) String() string { return hex.EncodeToString(k[:]) }

func parseNostrKey(text string) (k nostrKey, err error) {
	if !decodeHex(k[:], text) {
		return k, errors.New("not 64 lower-case hex digits")
	}
	return k, nil
}

// signed checks a BIP-340 signature, given in lower-case hex.
func (k nostrKey) signed(hash [32]byte, signature string) bool {
	var rs [64]byte
	// btcec would reduce an s beyond the group's order, which BIP-340 refuses.
	if !decodeHex(rs[:], signature) || new(btcec.ModNScalar).SetByteSlice(rs[32:]) {
		return false
	}
	key, err := schnorr.ParsePubKey(k[:])
	if err != nil {
		return false
	}
	s, err := schnorr.ParseSignature(rs[:])
	return err == nil && s.Verify(hash[:], key)
}

// An event is a Nostr event whose signature is valid.
type event struct {
	author          nostrKey
	kind, createdAt int64
	tags            canon.Value
}

var eventShape = []check.Member{
	{Name: "id", Form: check.Digest},
	{Name: "pubkey", Form: check.Text},
	{Name: "created_at", Form: check.Count},
	{Name: "kind", Form: check.Count},
	{Name: "tags", Form: check.List},
	{Name: "content", Form: check.Text},
	{Name: "sig", Form: check.Text},
}

// checkNostrEvent checks a Nostr event. An owner's attestation that fails leaves it unproven.
func checkNostrEvent(c *check.Run, doc canon.Doc) { checkEvent(c, doc, c.Trust.Owners != nil) }

// checkAttestedEvent checks a Nostr event that must carry its author's owner's attestation.
func checkAttestedEvent(c *check.Run, doc canon.Doc) { checkEvent(c, doc, true) }

func checkEvent(c *check.Run, doc canon.Doc, needsOwner bool) {
	e, ok := readEvent(c, doc)
	c.Detail("event_valid", ok)
	if !ok {
		return
	}
	author := e.author.String()
	c.BindForeign(author)
	checkAgent(c, author)
	c.Fact("author", "%s", author)
	c.Fact("event", "kind %d, dated %s", e.kind, seconds(min(e.createdAt, maxExpiry)))
	switch owner, err := e.owner(); {
	case err == nil:
		c.Detail("owner", owner.String())
		c.Fact("authorised by", "%s", owner)
		if !checkOwner(c, owner.String()) {
			c.NotChecked("that you know this owner: any key can vouch for another, so name yours with --owner")
		}
		c.NotChecked(reusableNote)
	case needsOwner:
		c.Fail("not_attested", unattestedHint, "the event is intact, but %v", err)
	case !errors.Is(err, errNoTag):
		c.NotProved("not_attested", unattestedHint, "the event is intact, but %v", err)
	}
	c.NotChecked("its date, which its author chose")
	if doc.Len() > len(eventShape) {
		c.NotChecked("members beyond Nostr's seven, which the signature does not cover")
	}
}

func readEvent(c *check.Run, doc canon.Doc) (e event, ok bool) {
	if !c.Shape(doc, eventShape) {
		return e, false
	}
	e = event{kind: doc.Int("kind"), createdAt: doc.Int("created_at"), tags: doc.Get("tags")}
	var id [32]byte
	decodeHex(id[:], doc.Text("id"))
	var err error
	e.author, err = parseNostrKey(doc.Text("pubkey"))
	switch {
	case err != nil:
		c.Fail("malformed", check.TamperedHint, "pubkey is %v", err)
	case e.kind > math.MaxUint16:
		c.Fail("malformed", check.TamperedHint, "kind must be at most 65535")
	case !areTags(e.tags):
		c.Fail("malformed", check.TamperedHint, "each tag must be an array of strings")
	case !givesID(c, doc, id):
		c.Fail("id_mismatch", check.TamperedHint, "it was edited: its content does not give its id")
	case !e.author.signed(id, doc.Text("sig")):
		c.Fail("signature_invalid", check.TamperedHint,
			"the signature does not match: it was changed after signing, or another key signed it")
	default:
		return e, true
	}
	return e, false
}

func areTags(tags canon.Value) bool {
	for _, tag := range tags.Items() {
		for _, text := range tag.Items() {
			if text.Kind() != '"' {
				return false
			}
		}
		if tag.Kind() != '[' {
			return false
		}
	}
	return true
}

func givesID(c *check.Run, doc canon.Doc, id [32]byte) bool {
	c.Scratch = append(c.Scratch[:0], "[0"...)
	for _, name := range []string{"pubkey", "created_at", "kind", "tags", "content"} {
		c.Scratch = append(append(c.Scratch, ','), doc.Get(name)...)
	}
	c.Scratch = append(c.Scratch, ']')
	// NIP-01 leaves rare control characters raw, and common libraries escape
	// them. Both texts read as the same event, so either may be what was signed.
	return sha256.Sum256(c.Scratch) == id || sha256.Sum256(rawControls(c.Scratch)) == id
}

// rawControls undoes the \u00xx escapes of canonical JSON.
func rawControls(text []byte) (raw []byte) {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(raw, text...)
		}
		if bytes.HasPrefix(text[i:], []byte(`\u00`)) {
			raw, _ = hex.AppendDecode(append(raw, text[:i]...), text[i+4:i+6])
			text = text[i+6:]
		} else {
			raw, text = append(raw, text[:i+2]...), text[i+2:]
		}
	}
}
