package receipt

import (
	"crypto/sha256"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

var skillBundleShape = []check.Member{
	{Name: "body", Form: check.Text},
	{Name: "envelope", Form: check.Object},
	{Name: "files", Form: check.Object, Optional: true},
	{Name: "submitter_motebit_id", Form: check.Name},
}

// checkSkillBundle verifies a skill whose instructions and files travel beside its envelope, in base64.
func checkSkillBundle(c *check.Run, doc canon.Doc) {
	var content struct {
		Body  []byte            `json:"body"`
		Files map[string][]byte `json:"files"`
	}
	if !c.Only(doc, "submitter_motebit_id", "envelope", "body", "files", "submitted_at", "featured") {
		return
	}
	if !c.Decode(doc, skillBundleShape, &content) {
		return
	}
	envelope := doc.Get("envelope").Doc()
	key, ok := checkSignedEnvelope(c, envelope)
	if !ok {
		return
	}
	if !c.IsDID(doc.Text("submitter_motebit_id"), key) {
		c.Fail("other_signer", skillHint, "its submitter is not the key that signed it")
	}
	c.NotChecked("submitted_at and featured, which are the registry's own word and not signed")
	checkSkillBody(c, envelope, content.Body)
	present := map[string]bool{}
	for name := range content.Files {
		present[name] = true
	}
	// In a folder these two are checked apart. Here they would replace what is signed.
	if present[skillFile] || present[envelopeFile] {
		c.Fail("file_unlisted", skillHint, "its files may not include %s or %s", skillFile, envelopeFile)
	}
	// Hashing in memory cannot fail.
	_ = checkSkillFiles(c, envelope.Get("files"), present, func(name string) ([32]byte, error) {
		return sha256.Sum256(content.Files[name]), nil
	})
}
