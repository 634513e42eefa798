package identity

import (
	"cmp"
	"crypto"
	"errors"
	"fmt"
	"time"

	"github.com/mr-tron/base58"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/draft"
	"github.com/chit/chit/internal/sig"
)

const credentialContext = "https://www.w3.org/ns/credentials/v2"

// A Credential is what an issuer says about a subject.
type Credential struct {
	Type    string    // such as AgentTrustCredential
	Subject []byte    // a JSON object whose id names whom it is about
	From    time.Time // now if zero
	Until   time.Time // never if zero
}

// ReadDraft fills c from a JSON object, as `chit sign credential` does. The object needs "credentialSubject",
// and may have "type" (AgentTrustCredential by default), "validFrom" and "validUntil". Any other member is an error.
func (c *Credential) ReadDraft(text []byte) error {
	d, err := draft.Parse(text)
	if err != nil {
		return err
	}
	var in struct {
		From  time.Time `json:"validFrom"`
		Until time.Time `json:"validUntil"`
	}
	if err := cmp.Or(d.Require("credentialSubject"), d.Decode(&in, "credentialSubject", "type")); err != nil {
		return err
	}
	name, err := credentialType(d.Get("type"))
	if err != nil {
		return err
	}
	*c = Credential{Type: name, Subject: d.Get("credentialSubject"), From: in.From, Until: in.Until}
	return nil
}

// credentialType reads one name, or the list that a credential holds.
func credentialType(given canon.Value) (string, error) {
	var list []string
	switch {
	case given.Missing():
		return "AgentTrustCredential", nil
	case given.Kind() == '"':
		return given.Text(), nil
	case given.Decode(&list) != nil || len(list) != 2 || list[0] != "VerifiableCredential":
		return "", errors.New("not signed: type is one name, such as AgentReputationCredential")
	}
	return list[1], nil
}

// Sign issues a credential. The issuer is the signer's did:key.
func (c Credential) Sign(signer crypto.Signer) ([]byte, error) {
	subject, err := (&canon.Parser{Numbers: canon.Refuse}).Parse(c.Subject)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the subject: %w", err)
	case subject.Text("id") == "":
		return nil, errors.New("the subject must be a JSON object with an id")
	case c.Type == "":
		return nil, errors.New("a credential needs a type")
	case c.From.IsZero():
		c.From = time.Now()
	}
	body := map[string]any{
		"type": []string{"VerifiableCredential", c.Type}, "credentialSubject": subject.Value(), "validFrom": isoTime(c.From),
	}
	if !c.Until.IsZero() {
		body["validUntil"] = isoTime(c.Until)
	}
	return addProof(signer, body, "issuer", proofIssuer, func(run *check.Run, doc canon.Doc) {
		run.Trust.Now = c.From.UnixMilli()
		checkPlainCredential(run, doc)
	})
}

// SignPresentation wraps credentials in a presentation by their holder.
func SignPresentation(signer crypto.Signer, credentials ...[]byte) ([]byte, error) {
	list := make([]canon.Value, len(credentials))
	for i, text := range credentials {
		doc, err := canon.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("credential %d: %w", i+1, err)
		}
		list[i] = doc.Value()
	}
	body := map[string]any{"type": []string{"VerifiablePresentation"}, "verifiableCredential": list}
	return addProof(signer, body, "holder", proofHolder, checkPresentation)
}

// addProof names the signer in signerMember and adds its proof.
func addProof(signer crypto.Signer, body map[string]any, signerMember, purpose string, verify func(*check.Run, canon.Doc)) ([]byte, error) {
	key, err := sig.KeyOf(signer)
	if err != nil {
		return nil, err
	}
	did := key.DID()
	body["@context"], body[signerMember] = []string{credentialContext}, did
	doc, err := canon.Marshal(body)
	if err != nil {
		return nil, err
	}
	proof, err := canon.Marshal(map[string]string{
		"type": proofType, "cryptosuite": proofSuite, "created": isoTime(time.Now()),
		"verificationMethod": did + "#" + did[len("did:key:"):], "proofPurpose": purpose,
	})
	if err != nil {
		return nil, err
	}
	s, err := sig.Sign(signer, proofMessage(new(check.Run), proof, doc))
	if err != nil {
		return nil, err
	}
	proof = proof.With("proofValue", canon.String("z"+base58.Encode(s[:])))
	return check.SelfCheck(key, doc.With("proof", proof.Value()), verify)
}
