package check

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// A Binding says how a key is tied to the id that an artifact names.
type Binding string

// The bindings, in the words of Motebit's verdict.
const (
	Sovereign Binding = "sovereign"  // the id derives from the key, or from its ancestor
	Pinned    Binding = "pinned"     // the caller says so
	Unbound   Binding = "unverified" // nothing ties them
	Refuted   Binding = "invalid"    // what the caller trusts says otherwise
)

// Undated stands for the signing time of an artifact that claims none.
const Undated = -1

// TamperedHint is the advice for any signature that does not match.
const TamperedHint = "do not rely on it; ask the sender for the original"

// VerifyJCS checks Motebit's standard recipe under key.
func (c *Run) VerifyJCS(doc canon.Doc, key sig.Key) bool {
	_, ok := c.verifyJCSByOne(doc, []sig.Key{key})
	return ok
}

// Signed checks the standard recipe under the key in doc's keyMember or, if
// that is absent, under the keys that the caller offers for id. Pass the key to Bind.
func (c *Run) Signed(doc canon.Doc, keyMember, id string) (sig.Key, bool) {
	if key, ok := sig.KeyFromHex(doc.Get(keyMember).Raw()); ok {
		return key, c.VerifyJCS(doc, key)
	}
	return c.verifyJCSByOne(doc, c.Trust.KeysFor(id))
}

func (c *Run) verifyJCSByOne(doc canon.Doc, keys []sig.Key) (sig.Key, bool) {
	if !c.Suite(doc, sig.SuiteB64) {
		return sig.Key{}, false
	}
	s, ok := c.B64(doc, "signature")
	if !ok {
		return sig.Key{}, false
	}
	return c.SignedByOne(keys, c.Without(doc, "signature"), s)
}

// NewerHint is the advice for a version or an algorithm that chit does not read.
const NewerHint = "nothing shows that it is damaged; a newer chit, or the tool that made it, may read it"

var knownSuites = []string{sig.SuiteB64, sig.SuiteHex, sig.SuiteToken}

// Suite requires doc to name the given signature suite.
func (c *Run) Suite(doc canon.Doc, want string) bool {
	suite := doc.Get("suite")
	switch {
	case suite.Is(want):
	case bytes.HasPrefix(suite.Raw(), []byte("motebit-")) && !slices.ContainsFunc(knownSuites, suite.Is) && hasOtherSignature(doc):
		c.Fail(CodeUnrecognised, NewerHint, "its signature suite is %.60q, and chit reads only %s", suite.Raw(), want)
	default:
		c.Fail("wrong_suite", TamperedHint, "its signature suite is %.60q, not %s", suite.Raw(), want)
	}
	return suite.Is(want)
}

// hasOtherSignature tells a later suite's signature from an Ed25519 one whose label was changed.
func hasOtherSignature(doc canon.Doc) bool {
	size := len(doc.Get("signature").Raw())
	return size > 0 && size != 86 && size != 128
}

// B64 reads a signature that is spelt as base64url.
func (c *Run) B64(doc canon.Doc, member string) (sig.Signature, bool) {
	s, ok := sig.ParseB64(doc.Get(member).Raw())
	if !ok {
		c.Fail("malformed_signature", TamperedHint, "%s is not 86 characters of base64url without padding", member)
	}
	return s, ok
}

// Hex reads a signature that is spelt as hex.
func (c *Run) Hex(doc canon.Doc, member string) (sig.Signature, bool) {
	s, ok := sig.ParseHex(doc.Get(member).Raw())
	if !ok {
		c.Fail("malformed_signature", TamperedHint, "%s is not 128 lower-case hex digits", member)
	}
	return s, ok
}

// FindSigner finds the key that signed message, recording nothing.
func (c *Run) FindSigner(keys []sig.Key, message []byte, s sig.Signature) (sig.Key, bool) {
	switch len(keys) {
	case 0:
		return sig.Key{}, false
	case 1:
		return keys[0], c.VerifySig(keys[0], message, s)
	}
	// A batch presumes that the key it is given has signed, and a wrong guess costs several checks.
	first := c.namesOf(keys[0])
	if c.Batch != nil && first.likely != nil && slices.Contains(keys, *first.likely) && c.VerifySig(*first.likely, message, s) {
		return *first.likely, true
	}
	for _, key := range keys {
		if c.isOwn(s) || sig.Verify(key, message, s) {
			first.likely = new(key)
			return key, true
		}
	}
	return sig.Key{}, false
}

// SignedByOne finds the key that signed message, and fails the artifact if there is none.
func (c *Run) SignedByOne(keys []sig.Key, message []byte, s sig.Signature) (sig.Key, bool) {
	if key, ok := c.FindSigner(keys, message, s); ok {
		return key, true
	}
	if len(keys) == 0 {
		c.NoKey("pass the signer's public key with --key, or its identity file with --identity",
			"it carries no public key, and none was given for its signer")
	} else {
		c.Fail("signature_invalid", TamperedHint, "the signature does not match: it was changed after signing, or another key signed it")
	}
	return sig.Key{}, false
}

// Bind settles whether key spoke for id at the time that the artifact claims,
// and compares the outermost artifact with --key, --identity and --signer. An empty
// id means that the artifact names none, and the key stands for itself.
func (c *Run) Bind(id string, key sig.Key, at int64) Binding {
	t, names := c.Trust, c.namesOf(key)
	if id == "" {
		id = t.idOf(key, names.did)
	}
	outermost := c.Path == ""
	if outermost {
		c.Signer, c.SignerID = names.did, id
	}
	binding := c.binding(id, key, at, outermost)
	if outermost && t.Signer != "" && binding != Refuted {
		if !sig.SameID(t.Signer, id) && (!key.Derives(t.Signer) || !key.Derives(id)) {
			c.Fail("wrong_signer", "check that this is the artifact you meant", "it is signed as %.80q, not %s", id, t.Signer)
			binding = Refuted
		} else if binding == Unbound {
			c.Fail("wrong_signer", "pass that id's identity file with --identity", "nothing ties its key to %s", id)
		}
	}
	if c.Explain {
		c.Fact("signed by", "%.80s, %s", id, binding.prose())
		c.FactText("key", names.did)
	}
	return binding
}

// BindForeign is Bind for a signer that is no Ed25519 key: an EVM address or a
// Nostr key in hex. No identity file can speak for one.
func (c *Run) BindForeign(name string) {
	t := c.Trust
	c.Signer, c.SignerID = name, name
	isSigner := func(given string) bool { return strings.EqualFold(strings.TrimSpace(given), name) }
	pinned := slices.ContainsFunc(t.Pins, func(p Pin) bool {
		return hex.EncodeToString(p.Key[:]) == name && (p.ID == "" || isSigner(p.ID))
	})
	if len(t.Pins) > 0 && !pinned {
		c.Fail("untrusted_key", "name an EVM address or a Nostr key with --signer or --owner",
			"it is signed by %s, which is not among the keys you trust", name)
	}
	if t.Signer != "" && !isSigner(t.Signer) {
		c.Fail("wrong_signer", "check that this is the artifact you meant", "it is signed by %s, not by the id given with --signer", name)
	}
	if t.Pinned {
		c.refuseIdentity()
	}
}

// idOf finds the id under which the caller knows a key.
func (t *Trust) idOf(key sig.Key, did string) string {
	for h := range t.NamedHistories() {
		if slices.ContainsFunc(h.Windows, func(w Window) bool { return w.Key == key }) {
			return h.ID
		}
	}
	for _, p := range t.Pins {
		if p.Key == key && p.ID != "" {
			return p.ID
		}
	}
	return did
}

func (b Binding) prose() string {
	switch b {
	case Sovereign:
		return "an id that belongs to the signing key"
	case Pinned:
		return "under a key that you trust"
	}
	return "it claims"
}

func (c *Run) binding(id string, key sig.Key, at int64, outermost bool) Binding {
	t, names := c.Trust, c.namesOf(key)
	// The key of the whole must not sign a part in another's name, on a pin that was given for the whole.
	speaksForOther := !outermost && names.did == c.Signer && !sig.SameID(id, c.SignerID)
	pinned, pinnedElse := false, false
	for _, p := range t.Pins {
		forID := sig.SameID(p.ID, id)
		pinned = pinned || p.Key == key && (p.ID == "" && !speaksForOther || forID)
		pinnedElse = pinnedElse || forID
	}
	if !pinned && (pinnedElse || outermost && len(t.Pins) > 0) {
		c.Fail("untrusted_key", "compare that key with the one you got from the signer",
			"it is signed by %s, which is not among the keys you trust for %.80q", names.did, id)
		return Refuted
	}
	h := t.History(id)
	if outermost && t.Pinned && (h == nil || !h.Named) {
		c.Fail("wrong_identity", "pass the signer's own identity file with --identity",
			"it is signed as %.80q, for which no identity file was given", id)
		return Refuted
	}
	if h != nil {
		if binding, known := c.window(h, key, at); known {
			return binding
		}
	}
	switch {
	case id == names.did || sig.SameID(id, names.id):
		return Sovereign
	case pinned:
		return Pinned
	case speaksForOther:
		c.NotProved("id_unbound", "if that id has the same key, say so with --key ID=KEY",
			"it is in the name of %.80q, but has the key that signed the whole", id)
	case sig.IsDerived(id):
		c.NotProved("id_unbound", "if the signer has rotated keys, pass its current identity file with --identity",
			"the id %.80q does not derive from the signing key, so anyone could have claimed it", id)
	default:
		c.NotProved("id_unbound", "get the signer's key from a source you trust and pass it with --key",
			"the id %.80q is not of the kind that derives from a key, so anyone could have claimed it", id)
	}
	return Unbound
}

// window looks key up in an identity's history. It is not known when the
// history came from a folder and lacks the key, as an old copy would.
func (c *Run) window(h *History, key sig.Key, at int64) (binding Binding, known bool) {
	var match *Window
	for w := range h.windowsOf(key) {
		if match == nil || at == Undated || w.From <= at {
			match = w
		}
	}
	switch {
	case match == nil && !h.Named:
		return Unbound, false
	case match == nil:
		c.Fail("key_not_in_identity", "check that the identity file is the signer's, and current",
			"the signing key has never belonged to %s", h.ID)
	case at >= match.Until:
		c.Fail("key_retired", "do not rely on it: the old key may be in other hands",
			"it is dated %s, but its key was retired at %s", Time(at), Time(match.Until))
	case at != Undated && at < match.From:
		c.Fail("key_not_yet_valid", TamperedHint, "it is dated %s, but its key came into use at %s", Time(at), Time(match.From))
	case match.NotProved != "":
		c.NotProved("succession_unproven", GuardianHint, "%s", match.NotProved)
		return Unbound, true
	case at == Undated && match.Until != Open:
		c.NotProved("key_retired", "ask for it to be signed again", "it has no date, and its key was retired at %s", Time(match.Until))
		return Unbound, true
	default:
		if match.Until != Open {
			c.NotChecked("its date: the key has since been retired, and whoever holds it can still sign for earlier dates")
		}
		if h.Sovereign {
			return Sovereign, true
		}
		return Pinned, true
	}
	return Refuted, true
}

// GuardianHint is the advice for a recovery by a guardian that the caller has not pinned.
const GuardianHint = "get the identity file and the guardian's key from a source you trust, and pass the key with --guardian"

// RequireCurrentKey leaves authority unproven if its key was retired before the
// time of checking, since whoever has the old key can backdate new grants, or
// if the key's succession is unproven.
func (c *Run) RequireCurrentKey(id string, key sig.Key) {
	h := c.Trust.History(id)
	if h == nil {
		return
	}
	held := false
	for w := range h.windowsOf(key) {
		held = true
		if c.Trust.Now >= w.Until {
			continue
		}
		if w.NotProved != "" && len(c.Unproven) == 0 {
			c.NotProved("succession_unproven", GuardianHint, "%s", w.NotProved)
		}
		return
	}
	if held {
		c.NotProved("key_retired", "ask for it to be issued again under the current key", "the key that signed it has since been retired")
	}
}

// keyNames caches the names of a key, which cost more than the rest of a check.
type keyNames struct {
	did, id string
	// likely is the key that last signed when this one was the first of several to try.
	likely *sig.Key
}

func (c *Run) namesOf(key sig.Key) *keyNames {
	names := c.keys[key]
	if names == nil {
		if c.keys == nil || len(c.keys) >= 1024 {
			c.keys = map[sig.Key]*keyNames{}
		}
		names = &keyNames{did: key.DID(), id: key.SovereignID()}
		c.keys[key] = names
	}
	return names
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

// KeysFor is Trust.KeysFor with the key that id derives from put first, as the likeliest.
func (c *Run) KeysFor(id string) []sig.Key {
	keys := c.Trust.KeysFor(id)
	if len(keys) > 1 && c.Trust.History(id) == nil {
		i := slices.IndexFunc(keys, func(k sig.Key) bool {
			names := c.namesOf(k)
			return names.id == id || names.did == id
		})
		i = max(0, i)
		keys[0], keys[i] = keys[i], keys[0]
	}
	return keys
}

// IsDID reports whether name is key's did:key.
func (c *Run) IsDID(name string, key sig.Key) bool { return name == c.namesOf(key).did }
