package sig_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha512"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/oasisprotocol/curve25519-voi/curve"
	"github.com/oasisprotocol/curve25519-voi/curve/scalar"
	"pgregory.net/rapid"

	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/vectors"
)

type claim struct {
	key       sig.Key
	message   []byte
	signature sig.Signature
}

func (c claim) holds() bool { return sig.Verify(c.key, c.message, c.signature) }

func encode(p *curve.EdwardsPoint) [32]byte { return *new(curve.CompressedEdwardsY).SetEdwardsPoint(p) }

// point is n times the base point, plus one of the eight points of small order.
func point(n uint64, torsion int) [32]byte {
	p := new(curve.EdwardsPoint).MulBasepoint(curve.ED25519_BASEPOINT_TABLE, scalar.NewFromUint64(n))
	return encode(p.Add(p, curve.EIGHT_TORSION[torsion]))
}

// forge satisfies the cofactored equation for a key a·B and a nonce r·B, spelt as given.
func forge(a, r uint64, key, nonce [32]byte, message []byte) claim {
	digest := sha512.Sum512(slices.Concat(nonce[:], key[:], message))
	s, _ := scalar.NewFromBytesModOrderWide(digest[:])
	s.Add(s.Mul(s, scalar.NewFromUint64(a)), scalar.NewFromUint64(r))
	c := claim{key: key, message: message}
	copy(c.signature[:], nonce[:])
	_ = s.ToBytes(c.signature[32:])
	return c
}

// addToS adds to the scalar half of a signature, without reducing it.
func (c claim) addToS(n []byte) claim {
	carry := 0
	for i, b := range n {
		carry += int(c.signature[32+i]) + int(b)
		c.signature[32+i], carry = byte(carry), carry>>8
	}
	return c
}

func unhex(text string) []byte {
	b, _ := hex.DecodeString(text)
	return b
}

var groupOrder = unhex("edd3f55c1a631258d69cf7a2def9de1400000000000000000000000000000010")

// misspelt lists second spellings of points of small order: y+p, or a negative zero for x.
var misspelt = [][32]byte{
	[32]byte(unhex("ee" + strings.Repeat("ff", 30) + "7f")),
	[32]byte(unhex("ed" + strings.Repeat("ff", 30) + "7f")),
	[32]byte(unhex("01" + strings.Repeat("00", 30) + "80")),
	[32]byte(unhex("ec" + strings.Repeat("ff", 30) + "ff")),
}

// anyClaim draws a signature, and what the rule must say of it.
func anyClaim(t *rapid.T, faults bool) (c claim, good bool) {
	a, r := rapid.Uint64Range(1, 5).Draw(t, "key"), rapid.Uint64Min(1).Draw(t, "nonce")
	torsion := func() int { return rapid.IntRange(0, 7).Draw(t, "torsion") }
	message := rapid.SliceOfN(rapid.Byte(), 1, 8).Draw(t, "message")
	plain, form := forge(a, r, point(a, 0), point(r, 0), message), 2
	if faults {
		form = 8
	}
	switch rapid.IntRange(0, form).Draw(t, "form") {
	case 0:
		return plain, true
	case 1:
		return forge(a, r, point(a, torsion()), point(r, torsion()), message), true
	case 2:
		return forge(a, 0, point(a, 0), point(0, torsion()), message), true
	case 3:
		return forge(0, r, point(0, torsion()), point(r, 0), message), false
	case 4:
		return forge(a, 0, point(a, 0), rapid.SampledFrom(misspelt).Draw(t, "nonce"), message), false
	case 5:
		return forge(0, r, rapid.SampledFrom(misspelt).Draw(t, "key"), point(r, 0), message), false
	case 6:
		return plain.addToS(groupOrder), false
	case 7:
		plain.signature[rapid.IntRange(0, 63).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
	default:
		plain.message = append(plain.message, 0)
	}
	return plain, false
}

// together judges claims as the bulk verifier does.
func together(batch *sig.Batch, claims []claim) (good []bool, suspects []int) {
	for i, c := range claims {
		good = append(good, batch.Add(i, c.key, c.message, c.signature))
	}
	suspects = batch.Suspects()
	for _, i := range suspects {
		good[i] = claims[i].holds()
	}
	return good, suspects
}

func TestBatchAndSingleAlwaysAgree(t *testing.T) {
	var batch sig.Batch
	vectors.Property(t, func(t *rapid.T) {
		// Past 190 points the library changes its method.
		claims := make([]claim, rapid.SampledFrom([]int{1, 2, 16, 17, 40, 200}).Draw(t, "size"))
		want, faults := make([]bool, len(claims)), rapid.SampledFrom([]int{0, 1, len(claims)}).Draw(t, "faults")
		from := rapid.IntRange(0, len(claims)-faults).Draw(t, "from")
		for i := range claims {
			claims[i], want[i] = anyClaim(t, from <= i && i < from+faults)
			if claims[i].holds() != want[i] {
				t.Fatalf("alone, claim %d is not %v", i, want[i])
			}
		}
		got, suspects := together(&batch, claims)
		if !slices.Equal(got, want) {
			t.Fatalf("together %v, alone %v", got, want)
		}
		if faults == 0 && suspects != nil {
			t.Fatalf("good signatures were suspected: %v", suspects)
		}
	})
}

func TestErrorsCannotCancelInABatch(t *testing.T) {
	// One s is too large by one and the other too small, so a plain sum would hold.
	pair := []claim{forge(3, 8, point(3, 0), point(7, 0), []byte("a")), forge(3, 8, point(3, 0), point(9, 0), []byte("b"))}
	if got, _ := together(new(sig.Batch), pair); got[0] || got[1] {
		t.Errorf("accepted: %v", got)
	}
	// Nor do they get by behind a bad one that the search does find.
	for place := range 40 {
		claims := slices.Repeat([]claim{forge(3, 8, point(3, 0), point(8, 0), []byte("c"))}, 40)
		claims[place].message = []byte("d")
		claims = append(claims, pair...)
		got, _ := together(new(sig.Batch), claims)
		if !slices.EqualFunc(claims, got, func(c claim, good bool) bool { return c.holds() == good }) {
			t.Errorf("with a bad one at %d: %v", place, got)
		}
	}
}

func TestASignatureHasOneSpelling(t *testing.T) {
	s, err := sig.Sign(ed25519.NewKeyFromSeed(make([]byte, 32)), nil)
	if err != nil {
		t.Fatal(err)
	}
	for text, parse := range map[string]func([]byte) (sig.Signature, bool){s.B64(): sig.ParseB64, s.Hex(): sig.ParseHex} {
		for i := range text {
			for c := range 256 {
				changed := []byte(text)
				changed[i] = byte(c)
				if got, ok := parse(changed); (ok && got == s) != (string(changed) == text) {
					t.Fatalf("%q: %v", changed, ok)
				}
			}
		}
		if _, ok := parse([]byte(text + "==")); ok {
			t.Error("padding was accepted")
		}
	}
}

func TestDecodeHexAgreesWithTheLibrary(t *testing.T) {
	const digits = "0123456789abcdef9a0f"
	for i := range digits {
		for c := range 256 {
			text, got := []byte(digits), make([]byte, len(digits)/2)
			text[i] = byte(c)
			want, err := hex.DecodeString(string(text))
			ok := sig.DecodeHex(got, text)
			if ok != (err == nil && hex.EncodeToString(want) == string(text)) || ok && !bytes.Equal(got, want) {
				t.Fatalf("%q: %x, %v", text, got, ok)
			}
		}
	}
}

func TestIDsEqualMotebits(t *testing.T) {
	seeds := vectors.Load[struct {
		Keys []map[string]string `json:"keys"`
	}](t, vectors.Own("motebit/seeds.json"))
	for i, want := range seeds.Keys {
		key, err := sig.ParseKey(want["did_key"])
		if err != nil || key.String() != want["public_key"] || key.DID() != want["did_key"] || key.SovereignID() != want["motebit_id"] {
			t.Errorf("%s: %s, %s, %s, %v", want["name"], key, key.DID(), key.SovereignID(), err)
		}
		other := seeds.Keys[(i+1)%len(seeds.Keys)]
		if !key.Derives(strings.ToUpper(want["motebit_id"])) || key.Derives(other["motebit_id"]) || key.Derives(other["did_key"]) {
			t.Errorf("%s derives the wrong ids", want["name"])
		}
	}
}

func TestABatchSuspectsFewBesidesTheBad(t *testing.T) {
	good := make([]claim, 700)
	for i := range good {
		key, nonce := uint64(i%3+1), uint64(i+1)
		good[i] = forge(key, nonce, point(key, i%8), point(nonce, i%7), []byte("m"))
	}
	var batch sig.Batch
	for _, every := range []int{700, 100, 1, 9, 2, 350, 700} {
		claims, bad := slices.Clone(good), []int{}
		for i := every - 1; i < len(claims); i += every {
			claims[i].message, bad = []byte("n"), append(bad, i)
		}
		verdicts, suspects := together(&batch, claims)
		for i, verdict := range verdicts {
			if verdict == slices.Contains(bad, i) {
				t.Fatalf("one in %d: signature %d is taken to be %v", every, i, verdict)
			}
		}
		if every > 8 && !slices.Equal(suspects, bad) {
			t.Errorf("one in %d: suspected %v", every, suspects)
		}
	}
}
