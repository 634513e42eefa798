package check

import (
	"encoding/hex"
	"testing"
)

func TestBind(t *testing.T) {
	a, b := publicKey("a"), publicKey("b")
	own := a.SovereignID()
	for _, test := range []struct {
		name, id string
		options  Options
		want     string
	}{
		{"its own id", own, Options{}, "verified"},
		{"no id", "", Options{}, "verified"},
		{"another key's id", b.SovereignID(), Options{}, "id_unbound"},
		{"a pinned key", "alice", Options{Keys: []string{"alice=" + a.DID()}}, "verified"},
		{"a key pinned for another id", "alice", Options{Keys: []string{"bob=" + a.DID()}}, "untrusted_key"},
		{"another pinned key", own, Options{Keys: []string{b.DID()}}, "untrusted_key"},
		{"the signer", own, Options{Signer: own}, "verified"},
		{"another signer", own, Options{Signer: b.SovereignID()}, "wrong_signer"},
		{"a signer that is only claimed", "alice", Options{Signer: "alice"}, "wrong_signer"},
	} {
		c := newRun(t, test.options)
		c.Bind(test.id, a, 0)
		if got := conclude(c); got != test.want {
			t.Errorf("%s: %s, want %s", test.name, got, test.want)
		}
	}
}

func TestBindForeign(t *testing.T) {
	key := publicKey("a")
	name := hex.EncodeToString(key[:])
	for want, options := range map[string]Options{
		"verified":      {Signer: " " + name, Keys: []string{name}},
		"wrong_signer":  {Signer: "0x12"},
		"untrusted_key": {Keys: []string{publicKey("b").DID()}},
	} {
		c := newRun(t, options)
		c.BindForeign(name)
		if got := conclude(c); got != want {
			t.Errorf("%+v: %s, want %s", options, got, want)
		}
	}
}

// rotated is a history in which the key "a" gave way to the named one at the time 100.
func rotated(to string) *History {
	return &History{ID: publicKey("a").SovereignID(), Sovereign: true, Named: true, Windows: []Window{
		{Key: publicKey("a"), Until: 100},
		{Key: publicKey(to), From: 100, Until: Open},
	}}
}

func TestAKeyCountsOnlyInsideItsWindow(t *testing.T) {
	for _, test := range []struct {
		key  string
		at   int64
		want string
	}{
		{"a", 99, "verified"},
		{"a", 100, "key_retired"},
		{"a", Undated, "key_retired"},
		{"b", 99, "key_not_yet_valid"},
		{"b", 100, "verified"},
		{"c", 100, "key_not_in_identity"},
	} {
		c, h := newRun(t, Options{}), rotated("b")
		c.Trust.AddHistory(h)
		c.Bind(h.ID, publicKey(test.key), test.at)
		if got := conclude(c); got != test.want {
			t.Errorf("%s at %d: %s, want %s", test.key, test.at, got, test.want)
		}
	}
}

func TestNeitherSideOfAForkIsProven(t *testing.T) {
	const want = "succession_unproven"
	for _, key := range []string{"b", "c"} {
		c := newRun(t, Options{})
		c.Trust.AddHistory(rotated("b"))
		c.Trust.AddHistory(rotated("c"))
		c.Bind(rotated("b").ID, publicKey(key), 200)
		if got := conclude(c); got != want {
			t.Errorf("%s: %s, want %s", key, got, want)
		}
	}
}

func TestAFoldersCopyDoesNotOverruleANamedIdentity(t *testing.T) {
	c, found := newRun(t, Options{}), rotated("c")
	found.Named = false
	c.Trust.AddHistory(rotated("b"))
	c.Trust.AddHistory(found)
	c.Bind(found.ID, publicKey("c"), 200)
	if got := conclude(c); got != "key_not_in_identity" {
		t.Error(got)
	}
}
