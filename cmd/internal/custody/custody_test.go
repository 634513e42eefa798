package custody

import (
	"bytes"
	"encoding/hex"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func secretOf(text string) Secret { return NewSecret([]byte(text)) }

func weakened(t testing.TB) {
	before := workFactor
	WeakenForTests()
	t.Cleanup(func() { workFactor = before })
}

func TestSecretsPrintAPlaceholder(t *testing.T) {
	key := fromSeed(bytes.Repeat([]byte("Z"), 32))
	vault := NewVault("", secretOf("ZZZZ"))
	vault.Use(key, key)
	for _, value := range []any{key, &key, secretOf("ZZZZ"), vault, *vault, vault.Identities()[0]} {
		var all strings.Builder
		for _, verb := range strings.Fields("%v %+v %#v %s %q %x %X %d %c %t %U %e %10.3s") {
			if got := fmt.Sprintf(verb, value); got != placeholder {
				t.Errorf("%T under %s is %s", value, verb, got)
			}
			fmt.Fprintf(&all, verb, struct{ unexported any }{value})
		}
		for _, verb := range []string{"%p", "%w"} { // these two bypass a Formatter
			fmt.Fprintf(&all, verb, value)
		}
		v1, _ := stdjson.Marshal(value)
		v2, _ := json.Marshal(value)
		if want := `"` + placeholder + `"`; string(v1) != want || string(v2) != want {
			t.Errorf("%T in JSON is %s and %s", value, v1, v2)
		}
		slog.New(slog.NewTextHandler(&all, nil)).Info("", "value", value)
		for _, leak := range []string{"ZZZZ", "5a5a5a5a", "5A5A5A5A", "90 90 90", "0x5a, 0x5a", "AGE-SECRET"} {
			if strings.Contains(all.String(), leak) {
				t.Errorf("%T shows its secret: %s", value, &all)
			}
		}
	}
}

func TestASecretFileThatOthersCanReadIsRefused(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	path := filepath.Join(t.TempDir(), "secret")
	must.Do(t, os.WriteFile(path, []byte("\xef\xbb\xbf pass word \r\n"), 0o600))
	if got, err := ReadText(path); err != nil || string(got.Reveal()) != " pass word " {
		t.Errorf("got %q, %v", got.Reveal(), err)
	}
	for _, mode := range []os.FileMode{0o640, 0o604, 0o620} {
		must.Do(t, os.Chmod(path, mode))
		if _, err := ReadFile(path); !errors.Is(err, ErrExposed) {
			t.Errorf("mode %o: %v", mode, err)
		}
	}
}

func TestSealingIsCostlyAndOpeningIsBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sealed")
	before := workFactor
	t.Cleanup(func() { workFactor = before })
	workFactor = defaultWorkFactor
	must.Do(t, Seal(path, secretOf("pass"), secretOf("content")))
	sealed := vectors.Read(t, path)
	if !bytes.Contains(sealed, []byte(" 18\n")) {
		t.Fatalf("the work factor is not 18: %.80q", sealed)
	}
	must.Do(t, os.WriteFile(path, bytes.Replace(sealed, []byte(" 18\n"), []byte(" 21\n"), 1), 0o600))
	if _, err := Unseal(path, secretOf("pass")); err == nil || !strings.Contains(err.Error(), "work factor") {
		t.Errorf("a file that demands 2 GiB: %v", err)
	}
}

func TestOnlyTestsWeakenPassphrases(t *testing.T) {
	must.Do(t, filepath.WalkDir(vectors.Repo(), func(path string, _ os.DirEntry, err error) error {
		name, _ := filepath.Rel(vectors.Repo(), path)
		name = filepath.ToSlash(name)
		shipped := strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !strings.HasPrefix(name, "test/")
		if !shipped {
			return err
		}
		source := string(vectors.Read(t, path))
		source = strings.Replace(source, "// WeakenForTests makes", "", 1)
		source = strings.Replace(source, "func WeakenForTests(", "", 1)
		if strings.Contains(source, "WeakenForTests") && !strings.HasPrefix(source, "//go:build chittest\n") {
			t.Errorf("%s weakens passphrases", name)
		}
		return err
	}))
	if bytes.Contains(vectors.Read(t, vectors.Repo(".goreleaser.yaml")), []byte("chittest")) {
		t.Error("releases are built with the tag that weakens passphrases")
	}
}

func TestTheLatestSeedOpensEveryEarlierPayload(t *testing.T) {
	weakened(t)
	dir, agent := homedir.Dir(t.TempDir()), Generate()
	vault := NewVault(dir, secretOf("pass"))
	var owners []Key
	var payloads [][]byte
	for i := range 3 {
		owners = append(owners, Generate())
		vault.Use(owners[i], agent)
		must.Do(t, errors.Join(vault.Save(), vault.Prune()))
		to, err := age.ParseX25519Recipient(vault.Recipient())
		must.Do(t, err)
		must.Do(t, encrypt(dir.Path("payload"), to, secretOf("payload")))
		payloads = append(payloads, vectors.Read(t, dir.Path("payload")))
	}
	opened := func(v *Vault) (n int) {
		for _, payload := range payloads {
			if r, err := age.Decrypt(bytes.NewReader(payload), v.Identities()...); err == nil {
				if text, _ := io.ReadAll(r); string(text) == "payload" {
					n++
				}
			}
		}
		return n
	}
	reopened, err := OpenVault(dir, secretOf("pass"))
	must.Do(t, err)
	if _, kept := reopened.Owner(owners[1].public); kept || opened(reopened) != 3 {
		t.Error("the vault must drop retired keys, and keep their payload identities")
	}
	restored := NewVault(dir, secretOf("another"))
	restored.Use(owners[2], Key{})
	if opened(restored) != 1 {
		t.Error("the seed alone must open its own payloads")
	}
	if restored.MergeSpare(owners[1]) {
		t.Error("a retired seed opens the spare file")
	}
	if !restored.MergeSpare(owners[2]) || opened(restored) != 3 {
		t.Error("the seed and the spare file must open them all")
	}
	if _, held := restored.Agent(agent.public); !held {
		t.Error("the spare file lacks the agent's key")
	}
	if _, err := OpenVault(dir, secretOf("Pass")); !errors.Is(err, ErrPassphrase) {
		t.Errorf("a wrong passphrase: %v", err)
	}
}

func TestMotebitKeyCasesGetTheirAnswers(t *testing.T) {
	cases, err := canon.Parse(vectors.Read(t, vectors.Own("motebit/cases.json")))
	must.Do(t, err)
	ran := 0
	for _, item := range cases.Value().Items() {
		c := item.Doc()
		if !strings.HasPrefix(c.Text("file"), "keys/") {
			continue
		}
		ran++
		context := c.Get("context").Doc()
		key, err := openCase(t, c.Text("type"), vectors.Read(t, vectors.Own("motebit/"+c.Text("file"))), context)
		valid := c.Get("valid").Kind() == 't'
		if valid != (err == nil) || valid && context.Has("seed") && key.seedHex() != context.Text("seed") {
			t.Errorf("%s (%s): %v", c.Text("file"), c.Text("why"), err)
		}
	}
	if ran != 12 {
		t.Errorf("ran %d cases", ran)
	}
}

func openCase(t *testing.T, kind string, text []byte, context canon.Doc) (Key, error) {
	if kind == "key-transfer" {
		var transfer Transfer
		must.Do(t, json.Unmarshal(text, &transfer))
		private, _ := hex.DecodeString(context.Text("x25519_private_key"))
		return transfer.Open(NewSecret(private), context.Text("pairing_code"))
	}
	dir := t.TempDir()
	if kind == "dev-keyring" {
		must.Do(t, os.WriteFile(filepath.Join(dir, "dev-keyring.json"), text, 0o600))
		text = fmt.Appendf(nil, `{"motebit_id":"an id","device_public_key":%s}`, context.Get("key"))
	}
	must.Do(t, os.WriteFile(filepath.Join(dir, "config.json"), text, 0o600))
	source, err := ReadMotebit(dir, MotebitIterations, func() (Secret, error) { return secretOf(context.Text("passphrase")), nil })
	if err != nil {
		return Key{}, err
	}
	return source.Key, nil
}

func FuzzKeyFiles(f *testing.F) {
	for _, name := range []string{"config.json", "transfer.json"} {
		f.Add(vectors.Read(f, vectors.Own("motebit/keys/"+name)))
	}
	vault := NewVault("", Secret{})
	vault.Use(Generate(), Generate())
	f.Add(vault.text(vault.owners).Reveal())
	_, private, err := NewOffer()
	must.Do(f, err)
	f.Fuzz(func(t *testing.T, text []byte) {
		if v := NewVault("", Secret{}); v.merge("", NewSecret(text)) == nil {
			v.Identities()
		}
		var transfer Transfer
		if json.Unmarshal(text, &transfer) == nil {
			if _, err := transfer.Open(private, "code"); err == nil {
				t.Error("a transfer opened with a key that it was not sent to")
			}
		}
		var config motebitConfig
		if decodeQuietly("", text, &config) == nil && config.Encrypted != nil {
			if _, err := config.decrypt("", 1, func() (Secret, error) { return private, nil }); err == nil {
				t.Error("a key opened with a random passphrase")
			}
		}
	})
}
