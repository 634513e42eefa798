package peer

import (
	"bytes"
	"crypto/sha256"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

var (
	envelopeShape = []check.Member{
		{Name: "alg", Form: check.Name},
		{Name: "kid", Form: check.Name},
		{Name: "sig", Form: check.Name},
	}
	actaPayloadShape = []check.Member{
		{Name: "issued_at", Form: check.Name},
		{Name: "issuer_id", Form: check.Name},
		{Name: "type", Form: check.Name},
	}
	actaFlatShape = []check.Member{
		{Name: "issued_at", Form: check.Name},
		{Name: "kid", Form: check.Name},
		{Name: "type", Form: check.Name},
	}
)

// isACTA recognises an envelope, or the older shape whose signature is a string.
func isACTA(doc canon.Doc) bool {
	signature := doc.Get("signature")
	if signature.Kind() == '"' {
		return doc.Has("v", "type", "kid", "issued_at")
	}
	return doc.Has("payload") && signature.Doc().Has("kid", "sig")
}

// An actaLink joins a receipt to the one before it.
type actaLink struct {
	hash, previous   hash
	linked, unsigned bool
}

func checkACTA(c *check.Run, doc canon.Doc) {
	if checkACTAReceipt(c, doc).linked {
		c.NotChecked("the receipt that it links to")
	}
}

func checkACTAReceipt(c *check.Run, doc canon.Doc) (link actaLink) {
	payload := doc.Get("payload").Doc()
	if doc.Get("signature").Kind() == '"' {
		checkFlatACTA(c, doc)
		if !doc.Has("payload") {
			payload = doc
		}
	} else {
		checkEnvelope(c, doc, payload)
	}
	if c.Failed() {
		return link
	}
	if c.Explain && c.Signer != "" {
		c.Fact("states", "%.40s for the tool %.80s", payload.Text("decision"), payload.Text("tool_name")+payload.Text("tool"))
		c.NotChecked("that the decision was obeyed, or that the key was not revoked")
	}
	if previous := payload.Get("previousReceiptHash"); !previous.Missing() {
		link.previous, link.linked = readACTALink(c, previous), true
	}
	return link
}

// readACTALink takes the forms of every draft: bare hex, or sha256: and hex.
func readACTALink(c *check.Run, v canon.Value) hash {
	algorithm, _, prefixed := bytes.Cut(v.Raw(), []byte(":"))
	prefix := ""
	if prefixed {
		prefix = "sha256:"
	}
	previous, ok := prefixedHash(v, prefix)
	switch {
	case ok:
	case prefixed && !bytes.EqualFold(algorithm, []byte("sha256")):
		unknownVersion(c, "link's algorithm", algorithm)
	default:
		c.Fail("malformed", "ask the signer for it again", "previousReceiptHash is not a SHA-256 hash in lower-case hex")
	}
	return previous
}

func checkEnvelope(c *check.Run, doc, payload canon.Doc) {
	block := doc.Get("signature").Doc()
	if !c.ShapeAt("signature", block, envelopeShape) || !c.ShapeAt("payload", payload, actaPayloadShape) {
		return
	}
	if !block.Get("alg").Is("EdDSA") {
		unknownVersion(c, "algorithm", block.Get("alg"))
		return
	}
	if !bytes.Equal(block.Get("kid"), payload.Get("issuer_id")) {
		c.Fail("other_signer", check.TamperedHint, "its kid is not the issuer_id that was signed")
		return
	}
	s, isHex := c.Hex(block, "sig")
	at, isDated := c.Date(payload, "issued_at")
	if isHex && isDated {
		checkSignature(c, block.Text("kid"), payload.Value(), s, at)
		onlyKnown(c, doc, "payload", "signature")
		onlyKnown(c, block, "alg", "kid", "sig")
	}
}

func checkFlatACTA(c *check.Run, doc canon.Doc) {
	if v := doc.Int("v"); v != 1 && v != 2 {
		unknownVersion(c, "version", doc.Get("v"))
		return
	}
	if algorithm := doc.Get("algorithm"); algorithm != nil && !strings.EqualFold(algorithm.Text(), "ed25519") {
		unknownVersion(c, "algorithm", algorithm)
		return
	}
	if !c.Shape(doc, actaFlatShape) {
		return
	}
	s, isHex := c.Hex(doc, "signature")
	at, isDated := c.Date(doc, "issued_at")
	if isHex && isDated {
		checkSignature(c, doc.Text("kid"), c.Without(doc, "signature"), s, at)
	}
}

func checkACTAEntry(c *check.Run, doc canon.Doc) {
	var link actaLink
	switch {
	case isACTA(doc):
		link = checkACTAReceipt(c, doc)
	case doc.Value().Kind() == '{' && doc.Get("signature").Missing():
		// A signer that fails leaves such a line, and later links cover it.
		link.unsigned = true
		c.NotProved("unsigned", "ask the signer what it stands for", "it has no signature, so anyone could have written it")
	default:
		c.Fail("entry_unreadable", "check other artifacts in a file of their own", "it is not an ACTA receipt")
	}
	link.hash = sha256.Sum256(doc.Value())
	c.Link = link
}

type actaChain struct {
	c      *check.Run
	last   hash
	chains int
}

func newACTAChain(c *check.Run) check.Chain { return &actaChain{c: c} }

func (s *actaChain) Add(entry *check.Entry) {
	c := s.c
	if !adopt(c, entry) {
		return
	}
	link := entry.Link.(actaLink)
	switch {
	case c.Chain.Entries == 0:
		s.chains++
		if link.linked {
			startMissing(c)
		}
	case link.unsigned:
	case !link.linked:
		s.chains++
	case link.previous != s.last:
		breakHere(c, "entry_removed", "does not follow the receipt before it: one is missing, changed or out of order")
	}
	s.last = link.hash
}

func (s *actaChain) Finish() {
	c := s.c
	if c.Failed() {
		return
	}
	checkEnd(c, s.last, false)
	if s.chains > 1 {
		c.NotProved("several_chains", "check the receipts one by one with --expect acta-receipt, if that is enough",
			"it holds %d chains, and nothing shows whether one was cut short or left out", s.chains)
	}
	c.Detail("chains", s.chains)
	c.Fact("states", "%d decisions, in %d chains", c.Chain.Entries, s.chains)
	c.NotChecked("that the decisions were obeyed, or that no chain came before the first")
}
