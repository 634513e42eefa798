// Package relay verifies what a Motebit relay and its agents sign beside
// receipts: settlements, invoices, disputes, migrations, anchors and revocation
// feeds. Package chit imports it, and is the way to call it.
//
// Each of these is its signer's own statement. None shows that money moved, or
// that anything was written to a chain.
package relay

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// A statement describes one kind of signed JSON object.
type statement struct {
	shape []check.Member
	// version, if it has one, is read first, since a later version may have another shape.
	version version
	// signer, key and date name the members with the signer's id, its key and the time of signing. Each may be empty.
	signer, key, date string
	// recipe gives the signed text and the signature. If it is nil, the recipe is Motebit's standard one.
	recipe func(*check.Run, canon.Doc) ([]byte, sig.Signature, bool)
	// rules are the kind's own, and run once the signature is found good.
	rules func(*check.Run, canon.Doc, sig.Key)
	// states says in a line what it states. {NAME} stands for a member.
	states string
	// leaves names what it does not prove.
	leaves string
}

// A version is the member that names one, and the value that chit reads.
type version struct{ member, known string }

func (s *statement) hasShape(c *check.Run, doc canon.Doc) bool {
	if v := s.version; v.member != "" && !requireVersion(c, doc, v.member, v.known) {
		return false
	}
	return c.Shape(doc, s.shape)
}

func (s *statement) check(c *check.Run, doc canon.Doc) {
	if !s.hasShape(c, doc) {
		return
	}
	id, at := doc.Text(s.signer), int64(check.Undated)
	if s.date != "" {
		at = doc.Int(s.date)
	}
	keys := c.KeysFor(id)
	if carried, ok := s.carriedKey(doc); ok {
		keys = []sig.Key{carried}
	} else if s.signer == "" {
		keys = c.Trust.AllKeys()
	}
	key, ok := s.signedByOne(c, doc, keys)
	if !ok {
		return
	}
	c.BindName(id, key, at)
	s.conclude(c, doc, key)
}

func (s *statement) carriedKey(doc canon.Doc) (sig.Key, bool) {
	if s.key == "" {
		return sig.Key{}, false // JSON allows a member with an empty name
	}
	return sig.KeyFromHex(doc.Get(s.key).Raw())
}

func (s *statement) signedByOne(c *check.Run, doc canon.Doc, keys []sig.Key) (sig.Key, bool) {
	recipe := s.recipe
	if recipe == nil {
		recipe = standardRecipe
	}
	message, signature, ok := recipe(c, doc)
	if !ok {
		return sig.Key{}, false
	}
	return c.SignedByOne(keys, message, signature)
}

func (s *statement) conclude(c *check.Run, doc canon.Doc, key sig.Key) {
	if c.Explain {
		c.Fact("states", "%s", describe(s.states, doc))
		if s.date != "" {
			c.Fact("dated", "%s", check.Time(doc.Int(s.date)))
		}
		c.NotChecked(s.leaves)
	}
	if s.rules != nil {
		s.rules(c, doc, key)
	}
}

// checkUnder checks a part that the signer of the whole must have signed, with the same key.
func (s *statement) checkUnder(c *check.Run, path string, doc canon.Doc, id string, key sig.Key) {
	c.Inside(path, func() {
		if !s.hasShape(c, doc) {
			return
		}
		carried, isCarried := s.carriedKey(doc)
		if !sig.SameID(doc.Text(s.signer), id) || isCarried && carried != key {
			c.Fail("other_signer", check.TamperedHint, "it is not by %.80q and the key that signed the whole", id)
			return
		}
		if _, ok := s.signedByOne(c, doc, []sig.Key{key}); ok {
			s.conclude(c, doc, key)
		}
	})
}

// checkOthers checks a part that id signed, and that carries no key. Only the keys given
// for that id count, or else the signer of the whole could sign in anybody's name.
func checkOthers(c *check.Run, path, id string, checkPart func()) {
	outer := c.Trust
	c.Trust = outer.Only(id)
	c.Inside(path, func() {
		if len(c.Trust.KeysFor(id)) > 0 {
			checkPart()
			return
		}
		c.NotProved("no_key", "pass its signer's public key with --key ID=KEY", "no key was given for %.80q, so it is not checked", id)
	})
	c.Trust = outer
}

func standardRecipe(c *check.Run, doc canon.Doc) ([]byte, sig.Signature, bool) {
	if !c.Suite(doc, sig.SuiteB64) {
		return nil, sig.Signature{}, false
	}
	s, ok := c.B64(doc, "signature")
	return c.Without(doc, "signature"), s, ok
}

// hexRecipe is the standard recipe with the signature in hex.
func hexRecipe(c *check.Run, doc canon.Doc) ([]byte, sig.Signature, bool) {
	s, ok := hexSignature(c, doc, "signature")
	return c.Without(doc, "signature"), s, ok
}

func hexSignature(c *check.Run, doc canon.Doc, member string) (sig.Signature, bool) {
	if !c.Suite(doc, sig.SuiteHex) {
		return sig.Signature{}, false
	}
	return c.Hex(doc, member)
}

// describe fills a template with a document's members.
func describe(template string, doc canon.Doc) string {
	var text strings.Builder
	for template != "" {
		before, rest, found := strings.Cut(template, "{")
		text.WriteString(before)
		if !found {
			break
		}
		var name string
		name, template, _ = strings.Cut(rest, "}")
		switch value := doc.Get(name); value.Kind() {
		case '"':
			fmt.Fprintf(&text, "%.80s", value.Text())
		case '[':
			fmt.Fprint(&text, count(value))
		default:
			fmt.Fprintf(&text, "%.80s", value)
		}
	}
	return text.String()
}

func count(list canon.Value) (n int) {
	for range list.Items() {
		n++
	}
	return n
}

func item(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }

func digestOf(v canon.Value) (digest [32]byte) {
	sig.DecodeHex(digest[:], v.Raw())
	return digest
}

// requireHash fails a document unless its member is the SHA-256 of data.
func requireHash(c *check.Run, doc canon.Doc, member string, data []byte) bool {
	ok := digestOf(doc.Get(member)) == sha256.Sum256(data)
	if !ok {
		c.Fail("hash_mismatch", check.TamperedHint, "%s is not the hash of what it covers", member)
	}
	return ok
}

// requireVersion refuses, without calling it damaged, a later version of a format.
func requireVersion(c *check.Run, doc canon.Doc, member string, known ...string) bool {
	ok := slices.ContainsFunc(known, doc.Get(member).Is)
	if !doc.Has(member) {
		c.Fail(check.CodeUnrecognised, "check it with the tool that made it", "it has no %s, so it is not in Motebit's form", member)
	} else if !ok {
		c.Fail(check.CodeUnrecognised, check.NewerHint, "its %s is %.60s, not %s", member, doc.Get(member), strings.Join(known, " or "))
	}
	return ok
}

// requireLive applies to what is good only until its expires_at.
func requireLive(c *check.Run, doc canon.Doc) {
	if expires := doc.Int("expires_at"); c.Trust.Now >= expires {
		c.Fail("expired", "ask for a new one, or pass --at to check it as of an earlier time", "it expired at %s", check.Time(expires))
	}
}

// cited finds, among the documents that the caller gave, the one with a digest. It fails the artifact if
// there is none, and notes that it could not look if the caller gave nothing.
func cited(c *check.Run, what string, digest [32]byte) (canon.Doc, bool) {
	if c.Trust.Subject == nil {
		c.NotChecked("the " + what + " that it cites (pass --subject)")
		return canon.Doc{}, false
	}
	doc, ok := c.Trust.Subjects()[digest]
	if !ok {
		failSubject(c, what)
	}
	return doc, ok
}

func failSubject(c *check.Run, what string) {
	c.Fail("subject_mismatch", "check that --subject gives that "+what+", whole and as it was signed",
		"it cites another %s than any that you gave", what)
}
