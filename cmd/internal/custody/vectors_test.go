package custody_test

import (
	"bytes"
	"crypto"
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/vectors"
	"github.com/chit/chit/receipt"
)

func parse(t *testing.T, text string) canon.Doc {
	t.Helper()
	doc, err := canon.Parse([]byte(text))
	must.Do(t, err)
	return doc
}

func vector(t *testing.T, name string) []byte { return must.Read(t, vectors.Own("motebit/"+name)) }

// vectorKeys finds the vectors' keys by name and by public key.
func vectorKeys(t *testing.T) map[string]custody.Key {
	keys := map[string]custody.Key{}
	for _, item := range parse(t, string(vector(t, "seeds.json"))).Get("keys").Items() {
		key, err := custody.ParseSeed(custody.NewSecret(item.Doc().Get("seed").Raw()))
		if err != nil {
			t.Fatal(err)
		}
		keys[item.Doc().Text("name")], keys[key.PublicKey().String()] = key, key
	}
	return keys
}

func TestSigningTheVectorsInputsGivesTheVectors(t *testing.T) {
	type signable interface {
		Sign(crypto.Signer) ([]byte, error)
	}
	keys := vectorKeys(t)
	for _, name := range strings.Fields(`
		receipt/basic receipt/awkward receipt/did-key-id receipt/legacy-id receipt/foreign-id receipt/lone-surrogate receipt/nested
		receipt/depth-10 receipt/optional-fields receipt/window-current receipt/window-middle tool-invocation/basic tool-invocation/awkward
		approval/approved approval/denied grant/basic grant/ceiling-and-binding grant/not-yet token/basic token/not-yet token/tick
		revocation/valid revocation/later`) {
		doc := parse(t, string(vector(t, name+".json")))
		if doc.Has("x_extra") { // Motebit's signer lets it through, but its schema does not
			doc = must.Get(sig.SignStandard(keys[doc.Text("public_key")], parse(t, string(doc.AppendWithout(nil, "x_extra", "signature")))))
		}
		input := map[string]signable{
			"receipt": new(receipt.Execution), "tool-invocation": new(receipt.Invocation), "approval": new(receipt.Approval),
			"grant": new(governance.Grant), "token": new(governance.Token), "revocation": new(governance.Revocation),
		}[filepath.Dir(name)]
		if err := doc.Value().Decode(input); err != nil {
			t.Fatal(name, err)
		}
		if r, ok := input.(*receipt.Execution); ok {
			r.Result, r.ResultHash = doc.Text("result"), ""
		}
		got, err := input.Sign(keys[doc.Text("public_key")+doc.Text("delegator_public_key")])
		if err != nil || !bytes.Equal(got, doc.Value()) {
			t.Errorf("%s: %v\ngot  %s\nwant %s", name, err, got, doc.Value())
		}
	}

	want := string(vector(t, "auth-token/valid.txt"))
	payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(want, ".")[0])
	var token identity.Token
	if err := parse(t, string(payload)).Value().Decode(&token); err != nil {
		t.Fatal(err)
	}
	if got, err := identity.SignToken(keys["alice"], token); err != nil || got != want {
		t.Errorf("auth token: %v\ngot  %s\nwant %s", err, got, want)
	}
}

func TestIdentityFilesAreWrittenByteForByte(t *testing.T) {
	keys := vectorKeys(t)
	read := func(name string) *identity.File {
		f, err := identity.Parse(vector(t, "identity/"+name+".md"))
		if err != nil {
			t.Fatal(name, err)
		}
		return f
	}
	expect := func(name string, f *identity.File) {
		t.Helper()
		got, err := f.Sign(keys[f.Key().String()])
		if want := vector(t, "identity/"+name+".md"); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: %v\ngot\n%s\nwant\n%s", name, err, got, want)
		}
	}
	for _, name := range []string{"service", "quorum", "legacy-id"} {
		expect(name, read(name))
	}

	created := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	f := identity.New(keys["alice"].PublicKey(), "owner-1", created)
	expect("basic", f)
	records := read("rotated-twice").Succession
	must.Do(t, f.Rotate(keys["alice"], keys["alice2"], *records[0].Reason, time.UnixMilli(records[0].Timestamp)))
	expect("rotated-once", f)
	must.Do(t, f.Rotate(keys["alice2"], keys["alice3"], "", time.UnixMilli(records[1].Timestamp)))
	expect("rotated-twice", f)

	f = read("basic")
	guardian := identity.Guardian{Organization: "Example Org", OrganizationID: "org-7"}
	must.Do(t, guardian.Attest(keys["guardian"], f.ID))
	must.Do(t, f.Appoint(guardian, created))
	expect("guardian", f)
	record, err := f.AskRecovery(keys["alice2"], time.UnixMilli(records[0].Timestamp))
	must.Do(t, err)
	record, err = f.GrantRecovery(keys["guardian"], record)
	must.Do(t, err)
	must.Do(t, f.Recover(record))
	expect("guardian-recovered", f)

	want := parse(t, string(vector(t, "guardian-revocation/valid.json")))
	revocation, err := read("guardian").RevokeGuardian(keys["alice"], time.UnixMilli(want.Int("timestamp")))
	must.Do(t, err)
	must.Do(t, revocation.Countersign(keys["guardian"]))
	if got, _ := canon.Marshal(revocation); !bytes.Equal(got.Value(), want.Value()) {
		t.Errorf("guardian revocation: got %s", got.Value())
	}
}
