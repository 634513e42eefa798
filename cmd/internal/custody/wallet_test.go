package custody

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/vectors"
)

func typed(passphrase string) func() (Secret, error) {
	return func() (Secret, error) { return NewSecret([]byte(passphrase)), nil }
}

func TestOraclesVaultsGetTheirAnswers(t *testing.T) {
	seen := 0
	for _, c := range vectors.Load[[]struct {
		File    string         `json:"file"`
		Type    string         `json:"type"`
		Valid   bool           `json:"valid"`
		Context map[string]any `json:"context"`
		Expect  map[string]any `json:"expect"`
	}](t, vectors.Own("oracle/cases.json")) {
		if c.Type != "signer-vault" {
			continue
		}
		seen++
		text := bytes.ReplaceAll(vectors.Read(t, vectors.Own("oracle/"+c.File)), []byte("\n"), []byte("\r\n"))
		w, err := importText(append([]byte("\ufeff"), text...), typed(c.Context["passphrase"].(string)))
		if (err == nil) != c.Valid || c.Valid && strings.ToLower(w.Address().String()) != c.Expect["address"] {
			t.Errorf("%s: %s, %v", c.File, w.Address(), err)
		}
	}
	if seen == 0 {
		t.Fatal("no cases")
	}
}

func TestAWalletRestsSealedAndNeverPrints(t *testing.T) {
	WeakenForTests()
	digits := strings.Repeat("c4", 32)
	w, err := importText([]byte(" 0X"+strings.ToUpper(digits)+"\r\n\r\n"), nil)
	path := filepath.Join(t.TempDir(), "key.age")
	if err := errors.Join(err, w.seal(path, NewSecret([]byte("right")))); err != nil {
		t.Fatal(err)
	}
	if again, err := ImportWallet(path, typed("right")); err != nil || again.Address() != w.Address() {
		t.Errorf("%s, %v", again.Address(), err)
	}
	if _, err := openWallet(path, NewSecret([]byte("wrong"))); !errors.Is(err, ErrPassphrase) {
		t.Error(err)
	}
	sealed, _ := os.ReadFile(path)
	shown := fmt.Sprintf("%v %+v %#v %x %s", w, w, &w, w, sealed)
	for _, bad := range []string{
		digits + "0", digits[1:] + "z", `{"evm":"` + digits + `"}`, `{"version":"` + digits,
		strings.Repeat("0", 64), strings.Repeat("f", 64),
	} {
		_, err := importText([]byte(bad), nil)
		if err == nil {
			t.Errorf("%s was imported", bad)
		}
		shown += fmt.Sprint(err)
	}
	if strings.Contains(shown, "c4c4c4") {
		t.Errorf("the key shows in %q", shown)
	}
}

const costlyKeystore = `{"version":3,"Crypto":{"cipher":"aes-128-ctr","ciphertext":"00",
	"cipherparams":{"iv":"00000000000000000000000000000000"},
"kdf":"scrypt","kdfparams":{"n":%d,"r":8,"p":1,"dklen":32,"salt":"00"},"mac":"00"}}`

func TestAKeystoreCannotDemandUnboundedWork(t *testing.T) {
	if _, err := importText(fmt.Appendf(nil, costlyKeystore, 1<<21), nil); err == nil || !strings.Contains(err.Error(), "1 GiB") {
		t.Error(err)
	}
}

func FuzzImportWallet(f *testing.F) {
	f.Add(fmt.Appendf(nil, costlyKeystore, 2))
	f.Add(vectors.Read(f, vectors.Own("oracle/signer-vault/ok.json")))
	f.Add([]byte("0x" + strings.Repeat("c4", 32)))
	f.Fuzz(func(t *testing.T, text []byte) {
		w, err := importText(text, func() (Secret, error) { return Secret{}, errors.New("no passphrase") })
		if err == nil && w.private == nil {
			t.Fatal("success without a key")
		}
	})
}
