package sig

import (
	"crypto"

	"github.com/chit/chit/internal/canon"
)

// SignStandard signs an object by Motebit's standard recipe: the b64 suite,
// over the canonical JSON of everything but the signature.
func SignStandard(signer crypto.Signer, doc canon.Doc) (canon.Doc, error) {
	if !doc.Get("suite").Is(SuiteB64) {
		doc = doc.With("suite", canon.String(SuiteB64))
	}
	message := []byte(doc.Value())
	if doc.Has("signature") {
		message = doc.AppendWithout(nil, "signature")
	}
	s, err := Sign(signer, message)
	if err != nil {
		return canon.Doc{}, err
	}
	return doc.With("signature", canon.String(s.B64())), nil
}

// VerifyStandard reports whether key signed doc by the standard recipe.
func VerifyStandard(key Key, doc canon.Doc) bool {
	s, ok := ParseB64(doc.Get("signature").Raw())
	return ok && doc.Get("suite").Is(SuiteB64) && Verify(key, doc.AppendWithout(nil, "signature"), s)
}
