package custody

import (
	"errors"
	"path/filepath"
	"testing"

	"filippo.io/age"

	"github.com/chit/chit/internal/must"
)

func TestAPassphraseOpensHoweverItsAccentsAreTyped(t *testing.T) {
	const whole, apart, mixed = "d\u00e9j\u00e0 vu", "de\u0301ja\u0300 vu", "d\u00e9ja\u0300 vu"
	path, content := filepath.Join(t.TempDir(), "vault.age"), NewSecret([]byte("content"))
	expectOpens := func(spellings ...string) {
		t.Helper()
		for _, typed := range spellings {
			if got, err := Unseal(path, NewSecret([]byte(typed))); err != nil || string(got.Reveal()) != "content" {
				t.Errorf("%+q: %v", typed, err)
			}
		}
		if _, err := Unseal(path, NewSecret([]byte("deja vu"))); !errors.Is(err, ErrPassphrase) {
			t.Errorf("without accents: %v", err)
		}
	}
	defer func(before int) { workFactor = before }(workFactor)
	workFactor = 2
	must.Do(t, Seal(path, NewSecret([]byte(mixed)), content))
	expectOpens(whole, apart, mixed)

	// A vault that was sealed under the very bytes that were typed.
	for sealed, opens := range map[string][]string{whole: {whole, apart, mixed}, apart: {whole, apart, mixed}, mixed: {mixed}} {
		to := must.Get(age.NewScryptRecipient(sealed))
		to.SetWorkFactor(2)
		must.Do(t, encrypt(path, to, content))
		expectOpens(opens...)
	}
}
