package peer

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

var (
	pipelockShape = []check.Member{
		{Name: "action_record", Form: check.Object},
		{Name: "signature", Form: check.Name},
		{Name: "signer_key", Form: check.PublicKey},
	}
	actionRecordShape = []check.Member{
		{Name: "action_id", Form: check.Name},
		{Name: "action_type", Form: check.Name},
		{Name: "target", Form: check.Text},
		{Name: "timestamp", Form: check.Name},
		{Name: "transport", Form: check.Name},
		{Name: "verdict", Form: check.Name},
	}
	evidenceShape = []check.Member{
		{Name: "event_id", Form: check.Name},
		{Name: "payload", Form: check.Object},
		{Name: "payload_kind", Form: check.Name},
		{Name: "signature", Form: check.Object},
		{Name: "timestamp", Form: check.Name},
	}
	evidenceBlockShape = []check.Member{
		{Name: "algorithm", OneOf: []string{"ed25519"}},
		{Name: "key_purpose", Form: check.Name},
		{Name: "signature", Form: check.Name},
		{Name: "signer_key_id", Form: check.Name},
	}
)

// goMember gives a member of an object as Go's encoding/json wrote it: compact, in the file's
// own order, and with HTML's characters escaped. Pipelock signs and hashes that text.
func goMember(object []byte, name string) []byte {
	d := jsontext.NewDecoder(bytes.NewBuffer(object), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() == '"' {
		var token jsontext.Token
		token, _ = d.ReadToken()
		if token.String() != name {
			err = d.SkipValue()
			continue
		}
		value, _ := d.ReadValue()
		if mayNeedCompacting(value) {
			value = value.Clone()
			_ = value.Compact(jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true)) // it has been parsed already
		}
		return value
	}
	return nil
}

// mayNeedCompacting looks for white space, HTML's characters, and the first byte of U+2028 and U+2029.
func mayNeedCompacting(text []byte) bool {
	return slices.ContainsFunc([]byte(" \t\r\n<>&\xe2"), func(c byte) bool { return bytes.IndexByte(text, c) >= 0 })
}

// isSorted reports whether an object's members were put in order of name, as Pipelock never has them.
func isSorted(text []byte, doc canon.Doc) bool {
	for name := range doc.Members() {
		return doc.Len() > 1 && bytes.HasPrefix(text[1:], name)
	}
	return false
}

func failSorted(c *check.Run) {
	c.Fail(check.CodeUnrecognised, "ask for the file as Pipelock wrote it", "its members have been sorted, and their order is signed")
}

func pipelockSignature(c *check.Run, v canon.Value) (sig.Signature, bool) {
	digits, prefixed := bytes.CutPrefix(v.Raw(), []byte("ed25519:"))
	s, ok := sig.ParseHex(digits)
	if !ok || !prefixed {
		c.Fail("malformed_signature", check.TamperedHint, "its signature is not ed25519: and 128 hex digits")
	}
	return s, ok && prefixed
}

// verifyAction checks an action receipt, whose text is given, under the key that it carries.
func verifyAction(c *check.Run, doc canon.Doc, text []byte) (key sig.Key, at int64, ok bool) {
	record := doc.Get("action_record").Doc()
	if doc.Int("version") != 1 || record.Has("version") && record.Int("version") != 1 {
		unknownVersion(c, "version", doc.Get("version"))
		return key, 0, false
	}
	if !c.Shape(doc, pipelockShape) || !c.ShapeAt("action_record", record, actionRecordShape) {
		return key, 0, false
	}
	s, isSigned := pipelockSignature(c, doc.Get("signature"))
	at, isDated := c.Date(record, "timestamp")
	if !isSigned || !isDated {
		return key, 0, false
	}
	key, _ = sig.KeyFromHex(doc.Get("signer_key").Raw())
	signed := goMember(text, "action_record")
	digest := sha256.Sum256(signed)
	if isSorted(signed, record) && !sig.Verify(key, digest[:], s) {
		failSorted(c)
		return key, 0, false
	}
	_, ok = c.SignedByOne([]sig.Key{key}, digest[:], s)
	return key, at, ok
}

func checkPipelockReceipt(c *check.Run, doc canon.Doc) {
	key, at, ok := verifyAction(c, doc, c.Raw)
	if !ok {
		return
	}
	bind(c, "", key, at)
	onlyKnown(c, doc, "version", "action_record", "signature", "signer_key", "ext")
	if c.Explain {
		record := doc.Get("action_record").Doc()
		c.Fact("states", "%.40s: %.40s %.120s", record.Text("verdict"), record.Text("action_type"), record.Text("target"))
		c.Fact("dated", "%s", check.Time(at))
		c.NotChecked("its place in its chain, or that the agent had no other way out")
		if doc.Has("ext") {
			c.NotChecked("ext, which is not signed")
		}
	}
}

// blankSignature stands for an evidence receipt's signature in the text that is signed.
const blankSignature = `{"algorithm":"","key_purpose":"","signature":"","signer_key_id":""}`

// verifyEvidence checks an evidence receipt under the key that it names, or else under the caller's.
// It gives false, and records nothing, if there is no key to try.
func verifyEvidence(c *check.Run, doc canon.Doc) (key sig.Key, at int64, ok bool) {
	if !doc.Get("record_type").Is("evidence_receipt_v2") || doc.Int("receipt_version") != 2 {
		unknownVersion(c, "version", doc.Get("receipt_version"))
		return key, 0, false
	}
	for _, name := range doc.Get("crit").Items() {
		if !name.Is("canonicalization") {
			unknownVersion(c, "critical feature", name)
			return key, 0, false
		}
	}
	block := doc.Get("signature").Doc()
	if !c.Shape(doc, evidenceShape) || !c.ShapeAt("signature", block, evidenceBlockShape) {
		return key, 0, false
	}
	s, isSigned := pipelockSignature(c, block.Get("signature"))
	at, isDated := c.Date(doc, "timestamp")
	keys := c.Trust.AllKeys()
	if named, isKey := sig.KeyFromHex(block.Get("signer_key_id").Raw()); isKey {
		keys = []sig.Key{named}
	}
	if !isSigned || !isDated || len(keys) == 0 {
		return key, 0, false
	}
	onlyKnown(c, block, "algorithm", "key_purpose", "signature", "signer_key_id")
	key, ok = c.SignedByOne(keys, norm.NFC.Bytes(doc.With("signature", canon.Value(blankSignature)).Value()), s)
	return key, at, ok
}

func checkPipelockEvidence(c *check.Run, doc canon.Doc) {
	key, at, ok := verifyEvidence(c, doc)
	switch {
	case ok:
		bind(c, "", key, at)
		c.Fact("states", "%.60s %.200s", doc.Text("payload_kind"), doc.Get("payload"))
		c.Fact("dated", "%s", check.Time(at))
		c.NotChecked("its place in its chain, or that its key may sign this sort of receipt: key_purpose is not signed")
	case !c.Failed():
		noKey(c, "")
	}
}
