package check

import (
	"crypto/ed25519"
	"crypto/sha256"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

func privateKey(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(name))
	return ed25519.NewKeyFromSeed(seed[:])
}

func publicKey(name string) sig.Key { return sig.Key(privateKey(name).Public().(ed25519.PublicKey)) }

func newRun(t *testing.T, o Options) *Run {
	t.Helper()
	trust, err := NewTrust(o)
	if err != nil {
		t.Fatal(err)
	}
	return &Run{Trust: trust}
}

func parse(t *testing.T, text string) canon.Doc {
	t.Helper()
	doc, err := canon.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

// codes gives the codes of a result's problems, or else its status.
func codes(r Result) string {
	var words []string
	for _, p := range slices.Concat(r.Errors, r.Unproven) {
		words = append(words, p.Code)
	}
	if words == nil {
		return string(r.Status)
	}
	return strings.Join(words, " ")
}

func conclude(c *Run) string {
	c.Conclude()
	return codes(c.Result)
}

func TestAFailureOutweighsWhatIsUnproven(t *testing.T) {
	c := newRun(t, Options{})
	if conclude(c) != "verified" || c.Err() != nil {
		t.Fatal(c.Err())
	}
	c.NotProved("open", "", "it is open")
	if conclude(c) != "open" || c.Status != Unproven || !c.Valid || c.Err() == nil {
		t.Fatalf("%+v", c.Result)
	}
	c.Fail("bad", "", "it is bad")
	if conclude(c) != "bad" || c.Status != Invalid || c.Valid {
		t.Fatalf("%+v", c.Result)
	}
	if new(Result).Err() == nil {
		t.Error("a result that was never concluded has no error")
	}
}

func TestProblemsAreBounded(t *testing.T) {
	c, entry := newRun(t, Options{}), newRun(t, Options{})
	for range 3 * maxProblems {
		entry.Fail("bad", "", "it is bad")
	}
	c.Adopt("first", &entry.Result)
	c.Adopt("second", &entry.Result)
	if len(entry.Errors) != maxProblems || len(c.Errors) != maxProblems || c.Errors[0].Path != "first" {
		t.Errorf("%d and %d problems", len(entry.Errors), len(c.Errors))
	}
}

func TestANestedPartDoesNotSpeakForTheWhole(t *testing.T) {
	c, key := newRun(t, Options{}), publicKey("a")
	c.Explain = true
	c.Inside("outer", func() {
		c.Inside("inner", func() {
			c.Bind(key.SovereignID(), key, 0)
			c.AboutGrant(GrantRef{ID: "g", Delegator: key})
			c.Fact("label", "text")
			c.Fail("bad", "", "it is bad")
		})
	})
	if c.Signer != "" || c.Grant.ID != "" || c.Details != nil || c.Facts != nil || c.Path != "" || c.Errors[0].Path != "outer.inner" {
		t.Errorf("%+v", c.Result)
	}
}

func TestShape(t *testing.T) {
	members := []Member{{Name: "count", Form: Count}, {Name: "mode", OneOf: []string{"on"}}, {Name: "tags", Form: Texts, Optional: true}}
	for text, want := range map[string]bool{
		`{"count":0,"mode":"on"}`:                   true,
		`{"count":1,"mode":"on","tags":null,"x":1}`: true,
		`{"count":1,"mode":"on","tags":["a"]}`:      true,
		`{"count":1,"mode":"on","tags":["a",1]}`:    false,
		`{"count":-1,"mode":"on"}`:                  false,
		`{"count":1.5,"mode":"on"}`:                 false,
		`{"count":null,"mode":"on"}`:                false,
		`{"count":1,"mode":"ON"}`:                   false,
		`{"mode":"on"}`:                             false,
		`[{"count":0,"mode":"on"}]`:                 false,
	} {
		c := newRun(t, Options{})
		if got := c.Shape(parse(t, text), members); got != want || c.Failed() == want {
			t.Errorf("%s: %v, %v", text, got, c.Errors)
		}
	}
}

func TestWhatIsSignedVerifiesOnlyUnchangedAndUnderItsKey(t *testing.T) {
	verify := func(c *Run, doc canon.Doc) { c.VerifyJCS(doc, publicKey("a")) }
	signed, err := Sign(privateKey("a"), map[string]string{"say": "yes"}, 0, verify)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ text, key, want string }{
		{string(signed), "a", "verified"},
		{string(signed), "b", "signature_invalid"},
		{strings.Replace(string(signed), `"yes"`, `"no"`, 1), "a", "signature_invalid"},
		{strings.Replace(string(signed), sig.SuiteB64, sig.SuiteHex, 1), "a", "wrong_suite"},
	} {
		c := newRun(t, Options{})
		c.VerifyJCS(parse(t, test.text), publicKey(test.key))
		if got := conclude(c); got != test.want {
			t.Errorf("%s under %s: %s, want %s", test.text, test.key, got, test.want)
		}
	}
	refuse := func(c *Run, _ canon.Doc) { c.Fail("bad", "", "it is bad") }
	if _, err := Sign(privateKey("a"), map[string]string{}, 0, refuse); err == nil {
		t.Error("what its own check refuses was signed")
	}
}
