package receipt

import (
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

var (
	evalShape = []check.Member{
		{Name: "attestation_id", Form: check.Name},
		{Name: "subject", Form: check.Object},
		{Name: "issuer", Form: check.Object},
		{Name: "issued_at", Form: check.Millis},
		{Name: "expires_at", Form: check.Millis, Optional: true},
		{Name: "results", Form: check.List},
	}
	partyShape = []check.Member{{Name: "motebit_id", Form: check.Name}}
)

// checkEval verifies that an issuer stated some measurements of a subject.
func checkEval(c *check.Run, doc canon.Doc) {
	about, issuer := doc.Get("subject").Doc(), doc.Get("issuer").Doc()
	switch {
	case !c.Shape(doc, evalShape) || !c.ShapeAt("subject", about, partyShape) || !c.ShapeAt("issuer", issuer, partyShape):
		return
	case !doc.Get("eval_kind").Is("verification_audit"):
		c.Fail(check.CodeUnrecognised, check.NewerHint, "its eval_kind is %.60q, not verification_audit", doc.Text("eval_kind"))
		return
	case isEmptyList(doc.Get("results")):
		c.Fail("empty_results", "give it no weight", "it measures nothing")
		return
	case !checkIssuerSignature(c, doc, issuer.Get("public_key"), issuer.Text("motebit_id")):
		return
	}
	if expiry, ok := doc.Get("expires_at").Int(); ok && c.Trust.Now > expiry {
		c.NotProved("expired", "ask for a new one, or pass --at to check it as of an earlier time",
			"its issuer stood by it only until %s", check.Time(expiry))
	}
	if !c.Explain {
		return
	}
	c.Fact("about", "%s, at %s", about.Text("motebit_id"), check.Time(doc.Int("issued_at")))
	for _, result := range doc.Get("results").Items() {
		verdict := result.Doc().Get("verdict").Doc()
		c.Fact("measured",
			"%s: integrity %s, binding %s", result.Doc().Text("check"), verdict.Text("integrity"), verdict.Text("identityBinding"))
	}
	if sig.SameID(about.Text("motebit_id"), issuer.Text("motebit_id")) {
		c.Fact("caveat", "the issuer measured itself")
	}
	c.NotChecked("that the measurements are true, or that the issuer is one to believe")
}

func isEmptyList(v canon.Value) bool { return string(v) == "[]" }

// checkIssuerSignature checks the standard recipe under a key that doc must carry, and
// ties that key to id at the time of issue.
func checkIssuerSignature(c *check.Run, doc canon.Doc, hexKey canon.Value, id string) bool {
	var key sig.Key
	if !sig.DecodeHex(key[:], hexKey.Raw()) {
		c.Fail("malformed_public_key", check.TamperedHint, "its signer's key is not 64 lower-case hex digits")
		return false
	}
	if !c.VerifyJCS(doc, key) {
		return false
	}
	c.Bind(id, key, doc.Int("issued_at"))
	return true
}
