package identity

import (
	"bytes"
	"crypto/ed25519"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/vectors"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func numberedKey(n byte) (ed25519.PrivateKey, Key) {
	private := ed25519.NewKeyFromSeed(append(make([]byte, 31), n))
	return private, Key(private[32:])
}

func TestAnyTextSurvivesTheFile(t *testing.T) {
	first, public := numberedKey(1)
	second, _ := numberedKey(2)
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\n---\n", "a: b", "# c", "- d", "null", signatureMark, "\r\n"}))
	vectors.Property(t, func(t *rapid.T) {
		owner, reason := text.Draw(t, "owner"), "because "+text.Draw(t, "reason")
		f := New(public, owner, noon)
		f.unknown = []byte(`{"extra":{"kept":[1,{"as":` + string(canon.String(owner)) + `}]}}`)
		if err := f.Rotate(first, second, reason, noon); err != nil {
			t.Fatal(err)
		}
		signed, err := f.Sign(second)
		if err != nil {
			t.Fatal(err)
		}
		read, err := Parse(signed)
		if err != nil || read.OwnerID != owner || *read.Succession[0].Reason != reason || read.Digest() != f.Digest() {
			t.Fatalf("%v: %s", err, signed)
		}
		if again, err := read.Sign(second); !bytes.Equal(again, signed) {
			t.Fatalf("%v: signed again, it is %s", err, again)
		}
	})
}

func TestAnUnsoundFileIsNotSigned(t *testing.T) {
	private, public := numberedKey(1)
	_, other := numberedKey(2)
	for want, spoil := range map[string]func(*File){
		"descend":           func(f *File) { f.Governance.DenyAbove = Read },
		"another first key": func(f *File) { f.ID = other.SovereignID() },
		"signing key is":    func(f *File) { f.Identity.PublicKey = other },
		"identity's own":    func(f *File) { f.Guardian = &Guardian{PublicKey: public} },
		"attestation":       func(f *File) { f.Guardian = &Guardian{PublicKey: other, Attestation: strings.Repeat("0", 128)} },
		"colon":             func(f *File) { f.Capabilities = []string{"a: b"} },
		"cannot hold":       func(f *File) { f.unknown = []byte(`{"a":[{"b":{"c":1}}]}`) },
		"ceiling":           func(f *File) { f.Privacy = []byte(`{"retention_days":{"secret":31}}`) },
	} {
		f := New(public, "owner", noon)
		spoil(f)
		if _, err := f.Sign(private); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want a refusal with %q, got %v", want, err)
		}
	}
}

func TestOnlyTheKeyOrItsGuardianHandsAnIdentityOn(t *testing.T) {
	first, public := numberedKey(1)
	second, _ := numberedKey(2)
	third, thirdPublic := numberedKey(3)
	guardian, guardianPublic := numberedKey(4)
	f := New(public, "owner", noon)
	f.Guardian = &Guardian{PublicKey: guardianPublic}
	stale, _ := f.AskRecovery(third, noon.Add(time.Hour))
	stale, err := f.GrantRecovery(guardian, stale)
	if err != nil || f.Key() != public || f.Rotate(first, second, "", noon) != nil {
		t.Fatal(err)
	}
	later := noon.Add(time.Hour)
	asked, _ := f.AskRecovery(third, later)
	selfSigned := asked
	selfSigned.GuardianSignature = asked.NewKeySignature
	_, notGuardian := f.GrantRecovery(third, asked)
	for why, err := range map[string]error{
		"a retired key":            f.Rotate(first, third, "", later),
		"back to a retired key":    f.Rotate(second, first, "", later),
		"to the same key":          f.Rotate(second, second, "", later),
		"with the clock stopped":   f.Rotate(second, third, "", noon),
		"no guardian's signature":  f.Recover(asked),
		"the new key as guardian":  f.Recover(selfSigned),
		"from before the rotation": f.Recover(stale),
		"another as guardian":      notGuardian,
	} {
		if err == nil || f.Key() == thirdPublic || len(f.Succession) != 1 {
			t.Errorf("%s: the identity was handed on", why)
		}
	}
}

func TestATokenIsGoodForOneAudienceIDKeyAndTime(t *testing.T) {
	private, public := numberedKey(1)
	_, other := numberedKey(2)
	text, err := SignToken(private, Token{Audience: "sync", IssuedAt: noon.UnixMilli()})
	if err != nil {
		t.Fatal(err)
	}
	id, keys := public.SovereignID(), []Key{other, public}
	accepts := func(text string, keys []Key, id, audience string, after time.Duration) bool {
		token, err := VerifyToken(text, keys, id, audience, noon.Add(after))
		return token != nil || err == nil
	}
	if !accepts(text, keys, id, "sync", tokenLifetime-time.Millisecond) {
		t.Error("a good token is refused")
	}
	for why, accepted := range map[string]bool{
		"another audience": accepts(text, keys, id, "Sync", 0),
		"no audience":      accepts(text, keys, id, "", 0),
		"another id":       accepts(text, keys, other.SovereignID(), "sync", 0),
		"another key":      accepts(text, keys[:1], id, "sync", 0),
		"no key":           accepts(text, nil, id, "sync", 0),
		"its expiry":       accepts(text, keys, id, "sync", tokenLifetime),
		"long before":      accepts(text, keys, id, "sync", -time.Hour),
		"a new spelling":   accepts(text[:8]+"\n"+text[8:], keys, id, "sync", 0),
	} {
		if accepted {
			t.Errorf("accepted with %s", why)
		}
	}
	for _, token := range []Token{{}, {Audience: "sync", IssuedAt: 2, ExpiresAt: 2}, {Audience: "sync", Suite: "none"}} {
		if _, err := SignToken(private, token); err == nil {
			t.Errorf("signed %+v", token)
		}
	}
}

func addVectors(f *testing.F, pattern string) {
	paths, _ := filepath.Glob(vectors.Own("motebit/" + pattern))
	for _, path := range paths {
		f.Add(vectors.Read(f, path))
	}
}

// FuzzFrontMatter needs no signature to get past, so it reaches the reader and the writer.
func FuzzFrontMatter(f *testing.F) {
	f.Add([]byte("a:\n  - b: 1\n    c: \"x\"\n  - 2.5\nd:\n  e: []\n# f\ng: bare"))
	addVectors(f, "identity/s*.md")
	f.Fuzz(func(t *testing.T, text []byte) {
		_, _ = Parse(text)
		ordered, err := frontMatterJSON(string(text))
		if err != nil {
			return
		}
		if _, err := canon.Parse(ordered); err == nil {
			var w frontMatterWriter
			w.mapping(ordered, "", "")
		}
	})
}

func FuzzToken(f *testing.F) {
	addVectors(f, "auth-token/*")
	f.Fuzz(func(t *testing.T, text []byte) {
		isToken(text)
		_, stranger := numberedKey(9)
		err := check.Standalone(func(c *check.Run) {
			c.Trust.Pins = []check.Pin{{Key: sig.Key(stranger)}}
			checkToken(c, text)
		})
		if err == nil {
			t.Error("a token verified under a key that signed none")
		}
	})
}

func TestUnknownMembersSurviveARotationInEveryObject(t *testing.T) {
	first, key := numberedKey(1)
	second, _ := numberedKey(2)
	_, guardian := numberedKey(3)
	member := func(name string) []byte { return []byte(`{"z_` + name + `":1,"a_` + name + `":2}`) }
	f := New(key, "owner", noon)
	f.unknown, f.Governance.unknown = member("file"), member("governance")
	f.Governance.Quorum = &Quorum{Threshold: 1, Approvers: []string{"a"}, unknown: member("quorum")}
	f.Devices = []Device{{ID: "d", unknown: member("device")}}
	f.Guardian = &Guardian{PublicKey: guardian, unknown: member("guardian")}

	read := must.Get(Parse(must.Get(f.Sign(first))))
	must.Do(t, read.Rotate(first, second, "", noon.Add(time.Hour)))
	words := strings.Join(strings.Fields(string(must.Get(read.Sign(second)))), " ")
	for _, name := range []string{"file", "governance", "quorum", "device", "guardian"} {
		must.Contain(t, words, "z_"+name+": 1 a_"+name+": 2")
	}
}
