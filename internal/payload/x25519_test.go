package payload

import (
	"bytes"
	"crypto/rand"
	"testing"

	"filippo.io/age"

	"github.com/chit/chit/internal/must"
)

func TestAgeUnwrapsOurStanzaWithTheRightKeyOnly(t *testing.T) {
	other := must.Get(age.GenerateX25519Identity())
	for range 100 {
		key := must.Get(age.GenerateX25519Identity())
		recipient := must.Get(parseX25519Recipient(key.Recipient().String()))
		for use := range 2 * usesBeforeTable {
			fileKey := []byte(rand.Text()[:16])
			stanzas := must.Get(recipient.Wrap(fileKey))
			if got, err := key.Unwrap(stanzas); err != nil || !bytes.Equal(got, fileKey) {
				t.Fatalf("for %s, use %d: got %q, %v", key.Recipient(), use, got, err)
			}
			if _, err := other.Unwrap(stanzas); err == nil {
				t.Fatal("another key unwrapped it")
			}
		}
	}
}

func TestARecipientWhoseSecretAnyoneKnowsIsRefused(t *testing.T) {
	const zero = "age1qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqq5cu47z"
	must.Get(age.ParseX25519Recipient(zero))
	if _, err := ParseRecipient(zero); err == nil {
		t.Error("the point of order 2 was taken")
	}
}
