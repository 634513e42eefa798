package receipt

import (
	"bytes"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// checkDocument verifies the signature of any document made by the standard
// recipe, under a key that the caller names, and reads nothing else in it.
func checkDocument(c *check.Run, doc canon.Doc) {
	if !doc.Get("suite").Is(sig.SuiteB64) || doc.Get("signature").Kind() != '"' {
		c.Type = "unknown"
		c.Fail(check.CodeUnrecognised, "nothing shows that it is damaged; check it with the tool that made it",
			"it is no kind that chit knows, and lacks the signature and the suite %s of Motebit's standard recipe", sig.SuiteB64)
		return
	}
	keys := c.Trust.AllKeys()
	if len(keys) == 0 {
		c.NoKey("pass the signer's public key with --key", "no key was given, and chit does not know where this document keeps one")
		return
	}
	// The key that the document names is not trusted for that, but saves trying the others first.
	if named, ok := sig.KeyFromHex(doc.Get("public_key").Raw()); ok {
		i := max(0, slices.Index(keys, named))
		keys[0], keys[i] = keys[i], keys[0]
	}
	s, ok := standardSignature(c, doc)
	if !ok {
		return
	}
	if key, ok := c.SignedByOne(keys, c.Without(doc, "signature"), s); ok {
		c.Bind("", key, check.Undated)
		c.Detail("checked", "signature_only")
		c.Fact("checked", "only the signature")
		c.NotChecked("anything that it says: its kind, ids, dates and the signatures inside it")
	}
}

// standardSignature reads the signature of the standard recipe, without checking it.
func standardSignature(c *check.Run, doc canon.Doc) (sig.Signature, bool) {
	if !c.Suite(doc, sig.SuiteB64) {
		return sig.Signature{}, false
	}
	return c.B64(doc, "signature")
}

func specStarts(doc canon.Doc, prefix string) bool {
	return bytes.HasPrefix(doc.Get("spec").Raw(), []byte(prefix))
}

func knownSpec(c *check.Run, doc canon.Doc, specs ...string) bool {
	ok := slices.ContainsFunc(specs, doc.Get("spec").Is)
	if !ok {
		c.Fail(check.CodeUnrecognised, check.NewerHint, "its spec is %.60q, not %s", doc.Text("spec"), strings.Join(specs, " or "))
	}
	return ok
}
