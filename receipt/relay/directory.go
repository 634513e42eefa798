package relay

import (
	"bytes"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

const (
	revocationSpec = "motebit-agent-revocation/draft-2026-06-04"
	suiteConcat    = "motebit-concat-ed25519-hex-v1"
)

var metadata = statement{
	shape: []check.Member{
		{Name: "endpoint_url", Form: check.Name},
		{Name: "protocol_version", Form: check.Name},
		{Name: "public_key", Form: check.PublicKey},
		{Name: "relay_id", Form: check.Name},
	},
	signer: "relay_id", key: "public_key",
	states: "the relay {relay_id} is at {endpoint_url}",
	leaves: "that it still is, or that whoever runs that address agrees: it has no date",
	recipe: hexRecipe,
}

var revocationRecord = statement{
	shape: []check.Member{
		{Name: "actor", Form: check.Name},
		{Name: "effective_at", Form: check.Instant},
		{Name: "hash", Form: check.Digest},
		{Name: "motebit_id", Form: check.Name},
		{Name: "note", Form: check.Text, Optional: true},
		{Name: "reason", Form: check.Name},
		{Name: "relay_id", Form: check.Name},
		{Name: "relay_public_key", Form: check.PublicKey},
		{Name: "revoked", Form: check.Bool},
	},
	version: version{"spec", revocationSpec},
	signer:  "relay_id", key: "relay_public_key", date: "effective_at",
	states: "revoked is {revoked} for {motebit_id}, for the reason {reason}",
	leaves: "that no later record undoes it. It ends no key or grant",
	recipe: func(c *check.Run, doc canon.Doc) ([]byte, sig.Signature, bool) {
		message, s, ok := revocationRecipe(c, doc, "hash")
		return message, s, ok && requireHash(c, doc, "hash", message)
	},
}

var revocationFeed = statement{
	shape: []check.Member{
		{Name: "generated_at", Form: check.Instant},
		{Name: "records", Form: check.List},
		{Name: "relay_id", Form: check.Name},
		{Name: "relay_public_key", Form: check.PublicKey},
	},
	version: version{"spec", revocationSpec},
	signer:  "relay_id", key: "relay_public_key", date: "generated_at",
	states: "the relay has {records} records of delisting",
	leaves: "that it is the latest feed, or leaves no record out",
	recipe: func(c *check.Run, doc canon.Doc) ([]byte, sig.Signature, bool) { return revocationRecipe(c, doc) },
	rules: func(c *check.Run, doc canon.Doc, key sig.Key) {
		for i, record := range doc.Get("records").Items() {
			revocationRecord.checkUnder(c, item("records", i), record.Doc(), doc.Text("relay_id"), key)
		}
	},
}

// revocationRecipe leaves the suite out of the signed text, and any other members named.
func revocationRecipe(c *check.Run, doc canon.Doc, unsigned ...string) ([]byte, sig.Signature, bool) {
	s, ok := hexSignature(c, doc, "signature")
	return c.Without(doc, append(unsigned, "suite", "signature")...), s, ok
}

var revocationAnchor = statement{
	shape: []check.Member{
		{Name: "relay_public_key", Form: check.PublicKey},
		{Name: "revoked_public_key", Form: check.PublicKey},
		{Name: "timestamp", Form: check.Instant},
	},
	key:    "relay_public_key",
	states: "the relay signed the revocation text that you gave",
	leaves: "its anchor on a chain",
	recipe: revocationAnchorRecipe,
	rules: func(c *check.Run, _ canon.Doc, _ sig.Key) {
		c.NotProved("unsigned_member", "look for the memo motebit:revocation:v1:KEY:TIME on the chain",
			"revoked_public_key and timestamp are outside the signed text, so it does not show which key was revoked")
	},
}

func revocationAnchorRecipe(c *check.Run, doc canon.Doc) ([]byte, sig.Signature, bool) {
	const hint = "pass a file that holds revocation:TYPE:MOTEBIT_ID:RECORDED_AT with --content"
	if c.Trust.Content == "" {
		c.Fail("no_content", hint, "it does not hold the text that was signed, so there is nothing to check")
		return nil, sig.Signature{}, false
	}
	body := c.Trust.Body()
	text := bytes.TrimSpace(bytes.TrimPrefix(body.Start, []byte("\ufeff")))
	switch {
	case body.Err != nil:
		c.Fail(check.CodeUnreadable, "check the content's path and its permissions", "%v", body.Err)
	case !bytes.HasPrefix(text, []byte("revocation:")):
		c.Fail("content_mismatch", hint, "%s is not the text of a revocation", c.Trust.Content)
	case c.Suite(doc, suiteConcat):
		s, ok := c.Hex(doc, "signature")
		return text, s, ok
	}
	return nil, sig.Signature{}, false
}
