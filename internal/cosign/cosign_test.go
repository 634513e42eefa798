package cosign

import (
	"bytes"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	formats "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/internal/must"
)

// keys gives the same pair for the same name.
func keys(name string) (private, public string) {
	private, public, err := note.GenerateKey(strings.NewReader(strings.Repeat(name, 32)), name)
	return must.Get(private, err), public
}

func signed(h Head, by ...note.Signer) []byte {
	return must.Get(note.Sign(&note.Note{Text: h.String()}, by...))
}

func logOf(origin string) (note.Signer, LogKey) {
	private, public := keys(origin)
	return must.Get(note.NewSigner(private)), must.Get(ParseLogKey(public))
}

// proved puts a gate's checkpoint second in a fleet log of two.
func proved() (fleet LogKey, want Inclusion, proof []byte) {
	gateSigner, gate := logOf("chit/a")
	fleetSigner, fleet := logOf("fleet.test")
	head := Head{gate.Origin, tlog.Tree{N: 7, Hash: tlog.Hash{7}}}
	entry, sibling := FormatEntry(gate, signed(head, gateSigner)), tlog.Hash{1}
	top := Head{fleet.Origin, tlog.Tree{N: 2, Hash: tlog.NodeHash(sibling, tlog.RecordHash(entry))}}
	return fleet, Inclusion{Entry{gate, head}, 1, top}, FormatProof(entry, 1, tlog.RecordProof{sibling}, signed(top, fleetSigner))
}

func TestNoDamagedProofSaysSomethingElse(t *testing.T) {
	fleet, want, proof := proved()
	if in, err := fleet.OpenProof(proof); err != nil || in != want {
		t.Fatal(in, err)
	}
	refused := 0
	for i := range proof {
		damaged := slices.Clone(proof)
		damaged[i] ^= 1
		if in, err := fleet.OpenProof(damaged); err != nil {
			refused++
		} else if in != want {
			t.Errorf("byte %d: %+v", i, in)
		}
	}
	if refused < len(proof)-3 { // base64 has spare bits at its ends
		t.Errorf("%d of %d refused", refused, len(proof))
	}
	_, stranger := logOf("other.test")
	stranger.Origin = fleet.Origin
	if _, err := stranger.OpenProof(proof); !errors.Is(err, errUnsigned) {
		t.Errorf("another key: %v", err)
	}
}

func TestCosignatures(t *testing.T) {
	gateSigner, gate := logOf("chit/a")
	head := Head{gate.Origin, tlog.Tree{N: 7, Hash: tlog.Hash{7}}}
	own := signed(head, gateSigner)
	private, public := keys("witness.test")
	quantumPrivate, quantumPublic, err := formats.GenerateMLDSAKey("quantum.test")
	for public, private := range map[string]string{
		public: private, must.Get(formats.VKeyToCosignatureV1(public)): private, must.Get(quantumPublic, err): quantumPrivate,
	} {
		w := must.Get(ParseWitness(public))
		_, line, _ := bytes.Cut(signed(head, must.Get(formats.NewSignerForCosignatureV1(private))), []byte("\n\n"))
		cosigned := must.Get(w.Attach(own, append([]byte("— stranger AAAAAAAA\n"), line...)))
		if c, err := w.Open(cosigned); err != nil || c.Head != head || time.Since(c.Time).Abs() > time.Hour ||
			!bytes.Equal(cosigned, slices.Concat(own, line)) {
			t.Errorf("%+v, %v\n%s", c, err, cosigned)
		}
		if h, err := gate.Open(cosigned); err != nil || h != head {
			t.Error(h, err)
		}
		if _, err := w.Open(bytes.Replace(cosigned, []byte("\n7\n"), []byte("\n8\n"), 1)); err == nil {
			t.Error("a cosignature holds for another size")
		}
		if _, err := w.Attach(own, nil); !errors.Is(err, errUnsigned) {
			t.Errorf("an empty answer: %v", err)
		}
		// An answer that brings a checkpoint of its own must not pass for a cosignature on ours.
		other := signed(Head{gate.Origin, tlog.Tree{N: 9}}, must.Get(formats.NewSignerForCosignatureV1(private)))
		if _, err := w.Attach(own, append([]byte("\n"), other...)); err == nil {
			t.Error("a cosignature on another checkpoint was attached")
		}
	}
	// A plain signature by the witness's key is not a cosignature.
	if _, err := must.Get(ParseWitness(public)).Open(signed(head, must.Get(note.NewSigner(private)))); err == nil {
		t.Error("a plain signature counts")
	}
}

func TestADemandCountsEachKeyOnce(t *testing.T) {
	private, a := keys("a.test")
	_, b, err := note.GenerateKey(rand.Reader, "b.test")
	if d, err := ParseDemand([]string{a, " " + must.Get(b, err) + "\r\n"}, 0, 0, ""); err != nil || d.Quorum != 2 {
		t.Fatal(d, err)
	}
	renamed := must.Get(ParseLogKey(a))
	renamed.Origin = "alias.test"
	cosigning := must.Get(formats.VKeyToCosignatureV1(a))
	for name, c := range map[string]struct {
		witnesses []string
		quorum    int
		age       time.Duration
		fleet     string
	}{
		"twice":             {witnesses: []string{a, a}},
		"two names":         {witnesses: []string{a, renamed.String()}},
		"two types":         {witnesses: []string{a, cosigning}},
		"small order":       {witnesses: []string{LogKey{Origin: "w", Public: [32]byte{1}}.String()}},
		"wrong id":          {witnesses: []string{"x" + a}},
		"private":           {witnesses: []string{private}},
		"empty":             {witnesses: []string{""}},
		"quorum too large":  {witnesses: []string{a}, quorum: 2},
		"negative quorum":   {witnesses: []string{a}, quorum: -1},
		"age alone":         {age: time.Hour},
		"witness for fleet": {fleet: cosigning},
	} {
		if _, err := ParseDemand(c.witnesses, c.quorum, c.age, c.fleet); err == nil ||
			strings.Contains(err.Error(), private[len(private)-10:]) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzOpen(f *testing.F) {
	fleet, want, proof := proved()
	gateSigner, gate := logOf("chit/a")
	entry := FormatEntry(gate, signed(want.Head, gateSigner))
	for _, seed := range [][]byte{proof, entry, []byte(gate.String()), []byte(want.String())} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if in, err := fleet.OpenProof(data); err == nil && in != want {
			t.Errorf("a forged proof of %+v", in)
		}
		if _, err := OpenEntry(data); err == nil && !bytes.Equal(data, entry) {
			t.Errorf("a second spelling: %q", data)
		}
		if h, err := parseHead(string(data)); err == nil && h.N < 0 {
			t.Error(h)
		}
		if key, err := ParseLogKey(string(data)); err == nil && must.Get(ParseLogKey(key.String())) != key {
			t.Error(key)
		}
		if w, err := ParseWitness(string(data)); err == nil && strings.ContainsAny(w.File(), `/\`) {
			t.Error(w.File())
		}
	})
}
