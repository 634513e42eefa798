package receipt

import (
	"bytes"
	"cmp"
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"io"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// ledgerContent is the type of content whose own receipts are checked too.
const ledgerContent = "execution-ledger"

var (
	contentShape = []check.Member{
		{Name: "claim_generator", Form: check.Text},
		{Name: "produced_at", Form: check.Name},
		{Name: "producer", Form: check.Name},
		{Name: "producer_public_key", Form: check.PublicKey},
		{Name: "artifact_type", Form: check.Name},
		{Name: "content_hash", Form: check.Digest},
		{Name: "invocation", Form: check.Object, Optional: true},
	}
	contentMembers = []string{
		"artifact_type", "claim_generator", "content_hash", "invocation", "produced_at", "producer", "producer_public_key", "signature",
		"suite",
	}
)

// checkContent verifies a content manifest, and the file that the caller says it covers.
func checkContent(c *check.Run, doc canon.Doc) {
	if !checkManifest(c, doc) {
		return
	}
	kind := doc.Text("artifact_type")
	if want := c.Trust.ArtifactType; want != "" && !strings.EqualFold(want, kind) {
		c.Fail("artifact_type_mismatch", "check that this is the file you meant", "it calls the content %.60q, not %s", kind, want)
	}
	if c.Explain {
		c.Fact("content", "%s, SHA-256 %s", kind, doc.Text("content_hash"))
		c.Fact("produced", "%s by %s", doc.Text("produced_at"), doc.Text("claim_generator"))
		c.NotChecked("that the content is true or complete")
	}
	if c.Trust.Content == "" {
		c.NotProved("content_unchecked", "pass the file that it covers with --content",
			"the manifest is intact, but no content was compared with it")
	} else if !c.Failed() {
		checkBody(c, doc)
	}
}

func checkManifest(c *check.Run, doc canon.Doc) bool {
	if !c.Shape(doc, contentShape) || !c.Only(doc, contentMembers...) {
		return false
	}
	// Either label means the same here: the signature is always base64url.
	if !doc.Get("suite").Is(sig.SuiteB64) && !c.Suite(doc, sig.SuiteHex) {
		return false
	}
	at, dated := c.Date(doc, "produced_at")
	s, ok := c.B64(doc, "signature")
	if !ok || !dated {
		return false
	}
	key, _ := sig.KeyFromHex(doc.Get("producer_public_key").Raw())
	_, ok = c.SignedByOne([]sig.Key{key}, c.Without(doc, "signature"), s)
	if !ok {
		return false
	}
	producer := doc.Text("producer")
	if strings.HasPrefix(producer, "did:key:") && !c.IsDID(producer, key) {
		c.Fail("producer_not_signer", check.TamperedHint, "its producer is %.80q, but %s signed it", producer, key.DID())
		return false
	}
	c.BindName(producer, key, at)
	c.Conform(check.Schema(check.TypeContentArtifact), doc)
	return true
}

func checkBody(c *check.Run, manifest canon.Doc) {
	switch body := c.Trust.Body(); {
	case body.Err != nil:
		c.Fail(check.CodeUnreadable, "check the content's path and its permissions", "%v", body.Err)
	case !digestIs(manifest.Get("content_hash"), body.Sum):
		c.Fail("content_hash_mismatch", "get the content again, byte for byte: even a changed line ending counts",
			"%s is not the content that was signed", c.Trust.Content)
	case manifest.Get("artifact_type").Is(ledgerContent):
		if ledger, err := canon.Parse(body.Start); err != nil {
			c.NotProved("ledger_unreadable", "check its receipts one by one",
				"the content is as signed, but cannot be read as a ledger: %v", err)
		} else {
			checkSignedReceipts(c, ledger)
		}
	}
}

// headerValue takes a manifest out of its HTTP header, whose name may be left off.
func headerValue(text []byte) []byte {
	name, value, ok := bytes.Cut(text, []byte(":"))
	if ok && strings.EqualFold(string(bytes.TrimSpace(name)), "X-Motebit-Content-Manifest") {
		text = value
	}
	return bytes.TrimRight(bytes.TrimSpace(text), "=")
}

// isContentHeader recognises a content manifest in the form of its HTTP header.
func isContentHeader(head []byte) bool {
	line, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	// What decodes before any damage is enough to tell.
	text, _ := base64.RawURLEncoding.AppendDecode(nil, headerValue(line))
	return bytes.HasPrefix(text, []byte("{")) && bytes.Contains(text, []byte(`"artifact_type"`))
}

// checkContentHeader is checkContent for a manifest in the form of its HTTP header.
func checkContentHeader(c *check.Run, text []byte) {
	text, err := base64.RawURLEncoding.AppendDecode(nil, headerValue(text))
	var doc canon.Doc
	if err == nil {
		doc, err = canon.Parse(text)
	}
	if err != nil {
		c.Fail("malformed", "copy the header's whole value", "it is not JSON in base64url: %v", err)
		return
	}
	checkContent(c, doc)
}

// A Content describes the bytes that a content manifest covers.
type Content struct {
	Type      string // such as audit-trail
	Generator string // the program that made them; chit if empty
	TaskID    string // the task that made them, if any
	Body      io.Reader
}

// SignContent makes a content manifest. The producer is the signer's did:key.
func SignContent(signer crypto.Signer, content Content) ([]byte, error) {
	key, err := sig.KeyOf(signer)
	if err != nil {
		return nil, err
	}
	var keep int64
	if content.Type == ledgerContent {
		keep = canon.MaxSize + 1
	}
	start, sum, err := check.HashAll(content.Body, keep)
	if err != nil {
		return nil, err
	}
	body := map[string]any{
		"suite": sig.SuiteHex, "claim_generator": cmp.Or(content.Generator, "chit"),
		"produced_at": time.Now().UTC().Format("2006-01-02T15:04:05.000Z"),
		"producer":    key.DID(), "producer_public_key": key, "artifact_type": content.Type, "content_hash": hex.EncodeToString(sum[:]),
	}
	if content.TaskID != "" {
		body["invocation"] = map[string]string{"task_id": content.TaskID}
	}
	doc, err := canon.Marshal(body)
	if err != nil {
		return nil, err
	}
	s, err := sig.Sign(signer, doc.Value())
	if err != nil {
		return nil, err
	}
	return check.SelfCheck(key, doc.With("signature", canon.String(s.B64())), func(c *check.Run, doc canon.Doc) {
		if !checkManifest(c, doc) || content.Type != ledgerContent {
			return
		}
		if ledger, err := canon.Parse(start); err == nil {
			checkSignedReceipts(c, ledger)
		}
	})
}
