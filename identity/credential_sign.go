package identity

import (
	"crypto"
	"errors"
	"fmt"
	"time"

	"github.com/mr-tron/base58"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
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

// SignCredential issues a credential. The issuer is the signer's did:key.
func SignCredential(signer crypto.Signer, credential Credential) ([]byte, error) {
	subject, err := (&canon.Parser{Numbers: canon.Refuse}).Parse(credential.Subject)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the subject: %w", err)
	case subject.Text("id") == "":
		return nil, errors.New("the subject must be a JSON object with an id")
	case credential.Type == "":
		return nil, errors.New("a credential needs a type")
	case credential.From.IsZero():
		credential.From = time.Now()
	}
	body := map[string]any{
		"type": []string{"VerifiableCredential", credential.Type}, "credentialSubject": subject.Value(), "validFrom": isoTime(credential.From),
	}
	if !credential.Until.IsZero() {
		body["validUntil"] = isoTime(credential.Until)
	}
	return prove(signer, body, "issuer", proofIssuer, func(c *check.Run, doc canon.Doc) {
		c.Trust.Now = credential.From.UnixMilli()
		checkPlainCredential(c, doc)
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
	return prove(signer, body, "holder", proofHolder, checkPresentation)
}

// prove names the signer as party and adds its proof.
func prove(signer crypto.Signer, body map[string]any, party, purpose string, verify func(*check.Run, canon.Doc)) ([]byte, error) {
	key, err := sig.KeyOf(signer)
	if err != nil {
		return nil, err
	}
	did := key.DID()
	body["@context"], body[party] = []string{credentialContext}, did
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
