package identity

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/mr-tron/base58"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

const (
	proofType   = "DataIntegrityProof"
	proofSuite  = "eddsa-jcs-2022"
	proofIssuer = "assertionMethod"
	proofHolder = "authentication"
)

var (
	credentialShape = []check.Member{
		{Name: "type", Form: check.Texts},
		{Name: "issuer", Form: check.Name},
		{Name: "credentialSubject", Form: check.Object},
		{Name: "validFrom", Form: check.Name},
		{Name: "proof", Form: check.Object},
	}
	presentationShape = []check.Member{
		{Name: "holder", Form: check.Name},
		{Name: "verifiableCredential", Form: check.List},
		{Name: "proof", Form: check.Object},
	}
	proofShape = []check.Member{
		{Name: "type", OneOf: []string{proofType}},
		{Name: "created", Form: check.Name},
		{Name: "verificationMethod", Form: check.Name},
		{Name: "proofValue", Form: check.Name},
	}
)

// checkPlainCredential verifies a credential, and scores any hardware claim in it.
func checkPlainCredential(c *check.Run, doc canon.Doc) { checkCredential(c, doc, false) }

// checkHardware verifies a credential whose hardware claim must be valid.
func checkHardware(c *check.Run, doc canon.Doc) { checkCredential(c, doc, true) }

func checkCredential(c *check.Run, doc canon.Doc, needHardware bool) {
	if !knownProof(c, doc) || !c.Shape(doc, credentialShape) {
		return
	}
	issuer, ok := checkProof(c, doc, "issuer", proofIssuer)
	if !ok {
		return
	}
	subject := doc.Get("credentialSubject").Doc()
	if c.Explain {
		var types []string
		for _, name := range doc.Get("type").Items() {
			types = append(types, name.Text())
		}
		c.Fact("type", "%s", strings.Join(types, ", "))
		c.Fact("about", "%s", subject.Text("id"))
		c.NotChecked("that what it says is true, or that its issuer is one to believe")
	}
	for _, name := range doc.Get("type").Items() {
		if strings.HasSuffix(name.Text(), "Credential") && c.Path == "" { // a holder may present what it was given
			c.Conform(check.Schema(name.Text()), doc)
		}
	}
	checkDates(c, doc)
	if !doc.Get("credentialStatus").Missing() {
		c.Detail("revocation_unchecked", true)
		c.NotChecked("whether it has been revoked: it names a status list, which is online")
	}
	if !c.Failed() {
		checkClaim(c, subject, issuer, needHardware)
	}
}

func checkDates(c *check.Run, doc canon.Doc) {
	now, skew := c.Trust.Now, c.Trust.ClockSkew.Milliseconds()
	if from, ok := c.Date(doc, "validFrom"); ok && now+skew < from {
		c.Fail("not_yet_valid", "check this machine's clock, or pass --at", "it is not valid until %s", check.Time(from))
	}
	if doc.Get("validUntil").Missing() {
		c.Fact("expires", "never")
	} else if until, ok := c.Date(doc, "validUntil"); ok && now > until+skew {
		c.Fail("expired", "ask for a new one, or pass --at to check it as of an earlier time", "it expired at %s", check.Time(until))
	} else if c.Explain {
		c.Fact("expires", "%s", check.Time(until))
	}
}

// checkPresentation verifies a presentation and each credential in it.
func checkPresentation(c *check.Run, doc canon.Doc) {
	if !knownProof(c, doc) || !c.Shape(doc, presentationShape) {
		return
	}
	holder, ok := checkProof(c, doc, "holder", proofHolder)
	if !ok {
		return
	}
	holderID, count := c.SignerID, 0
	var inner canon.Doc
	for i, item := range doc.Get("verifiableCredential").Items() {
		if c.Failed() {
			return
		}
		inner, count = item.Index(inner), i+1
		if c.Explain {
			c.Fact("credential", "from %.80s", inner.Text("issuer"))
		}
		c.Inside(fmt.Sprintf("verifiableCredential[%d]", i), func() {
			checkPlainCredential(c, inner)
			about := inner.Get("credentialSubject").Doc().Text("id")
			if !c.IsDID(about, holder) && !sig.SameID(about, holderID) && !holder.Derives(about) {
				c.NotProved("not_subject", "do not take it to describe the holder", "it is about %.80q, not about the holder", about)
			}
		})
	}
	if count == 0 {
		c.Fact("credentials", "none")
	}
	c.NotChecked("who sent it, or when: it answers no challenge, so anyone can replay it")
	c.NotChecked("that the issuers are ones to believe: --key applies to the holder alone")
}

// knownProof tells Motebit's credentials from the many others that W3C's model allows.
func knownProof(c *check.Run, doc canon.Doc) bool {
	const hint = "nothing shows that it is damaged; check it with its issuer's tools"
	proof := doc.Get("proof").Doc()
	kind := proof.Text("type")
	suite := proof.Text("cryptosuite")
	method := proof.Text("verificationMethod")
	switch {
	case doc.Get("proof").Kind() == '[':
		c.Fail(check.CodeUnrecognised, hint, "it has a list of proofs, and chit reads only a single one")
	case kind != "" && kind != proofType:
		c.Fail(check.CodeUnrecognised, hint, "its proof is of the type %.60q, and chit reads only %s", kind, proofType)
	case suite != "" && suite != proofSuite:
		c.Fail(check.CodeUnrecognised, hint, "its cryptosuite is %.60q, and chit reads only %s", suite, proofSuite)
	case doc.Get("issuer").Kind() == '{':
		c.Fail(check.CodeUnrecognised, hint, "its issuer is an object, and chit reads only a did:key there")
	case method != "" && !strings.HasPrefix(method, "did:key:"):
		c.Fail(check.CodeUnrecognised, hint, "its proof names the key %.120q, and chit resolves only a did:key", method)
	default:
		return true
	}
	return false
}

// checkProof verifies that the signer named in a member made doc's proof, for the given purpose.
func checkProof(c *check.Run, doc canon.Doc, signerMember, purpose string) (key sig.Key, ok bool) {
	proof := doc.Get("proof").Doc()
	if !c.ShapeAt("proof", proof, proofShape) {
		return key, false
	}
	did, fragment, _ := strings.Cut(proof.Text("verificationMethod"), "#")
	key, isKey := sig.KeyFromDID(did)
	s, isSignature := parseProofValue(proof.Get("proofValue").Raw())
	switch {
	case !proof.Get("cryptosuite").Is(proofSuite):
		c.Fail("wrong_suite", check.TamperedHint, "its cryptosuite is %.60q, not %s", proof.Text("cryptosuite"), proofSuite)
	case !proof.Get("proofPurpose").Is(purpose):
		c.Fail("wrong_purpose", check.TamperedHint, "its proof is for %.60q, not %s", proof.Text("proofPurpose"), purpose)
	case !isKey || fragment != "" && fragment != did[len("did:key:"):]:
		c.Fail("no_key", "chit resolves no DID but an Ed25519 did:key", "its proof names the key %.120q", proof.Text("verificationMethod"))
	case !isSignature:
		c.Fail("malformed_signature", check.TamperedHint, "proofValue is not z and a signature in base58")
	default:
		_, ok = c.SignedByOne([]sig.Key{key}, proofMessage(c, proof, doc), s)
	}
	if !ok {
		return key, false
	}
	if !doc.Get(signerMember).Is(did) {
		c.Fail(signerMember+"_not_signer", check.TamperedHint,
			"its %s is %.80q, but %s signed it", signerMember, doc.Text(signerMember), did)
		return key, false
	}
	created, ok := c.Date(proof, "created")
	if ok {
		c.Bind("", key, created)
	}
	return key, ok
}

// proofMessage is the hash of the proof's options, then that of the document.
func proofMessage(c *check.Run, proof, doc canon.Doc) []byte {
	options := sha256.Sum256(c.Without(proof, "proofValue"))
	body := sha256.Sum256(c.Without(doc, "proof"))
	c.Scratch = append(append(c.Scratch[:0], options[:]...), body[:]...)
	return c.Scratch
}

func parseProofValue(text []byte) (s sig.Signature, ok bool) {
	// Decoding base58 takes quadratic time, so the length comes first.
	digits, ok := bytes.CutPrefix(text, []byte("z"))
	if !ok || len(digits) > 88 {
		return s, false
	}
	raw, err := base58.Decode(string(digits))
	if err != nil || len(raw) != len(s) {
		return s, false
	}
	return sig.Signature(raw), true
}

// isCredential leaves out Agent Receipts, which have a credential's members and another signing recipe.
func isCredential(doc canon.Doc) bool { return !doc.Get("type").Includes("AgentReceipt") }
