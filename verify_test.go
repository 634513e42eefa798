package chit_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// mintedAt is a time at which the vectors' grants and tokens are in force.
var mintedAt = time.UnixMilli(1772323260000)

func keyNamed(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(name))
	return ed25519.NewKeyFromSeed(seed[:])
}

func readAll(o chit.Options, text []byte) []chit.Result {
	return slices.Collect(must.Get(chit.NewVerifier(o)).Reader("", bytes.NewReader(text)))
}

// outcome is the code of a result's first problem, or else "verified".
func outcome(r chit.Result) string {
	if problems := slices.Concat(r.Errors, r.Unproven); len(problems) > 0 {
		return problems[0].Code
	}
	return string(r.Status)
}

func outcomes(results []chit.Result) string {
	words := make([]string, len(results))
	for i, r := range results {
		words[i] = outcome(r)
	}
	return strings.Join(words, " ")
}

func compact(text []byte) []byte { return must.Get(canon.Parse(text)).Value() }

func TestExamplesVerifyAtAnyDate(t *testing.T) {
	for _, at := range []time.Time{time.UnixMilli(0), time.Now(), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)} {
		for r := range must.Get(chit.NewVerifier(chit.Options{At: at})).Paths("spec/examples") {
			if err := r.Err(); err != nil {
				t.Errorf("%s at %s: %v", r.Source, at, err)
			}
		}
	}
}

// signedBytes gives each artifact of an example with nothing but its signed
// bytes and its signatures: no layout, and no end of line.
func signedBytes(text []byte) (artifacts [][]byte) {
	if doc, err := canon.Parse(text); err == nil {
		return [][]byte{doc.Value()}
	}
	text = bytes.TrimSpace(text)
	if text[0] == '{' {
		return bytes.Split(text, []byte("\n"))
	}
	return [][]byte{text}
}

func TestNoChangedByteOfAnExampleVerifies(t *testing.T) {
	agent := chit.Options{Identities: [][]byte{vectors.Read(t, "spec/examples/agent.md")}}
	for _, path := range must.Get(filepath.Glob("spec/examples/*.*")) {
		for _, artifact := range signedBytes(vectors.Read(t, path)) {
			var options chit.Options
			if _, err := chit.Verify(artifact, options); err != nil {
				options = agent
			}
			if _, err := chit.Verify(artifact, options); err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			v := must.Get(chit.NewVerifier(options))
			for i, c := range artifact {
				if bytes.HasPrefix(artifact[i:], []byte("\n<!--")) {
					continue // an identity file does not sign the line break before its signature
				}
				// The last bit gives a neighbouring digit or letter, and the sixth the other case.
				for _, artifact[i] = range []byte{c ^ 1, c ^ 0x20, c + byte(2+i%253)} {
					results := slices.Collect(v.Reader("", bytes.NewReader(artifact)))
					if !slices.ContainsFunc(results, func(r chit.Result) bool { return r.Status != chit.Verified }) {
						t.Errorf("%s verifies with byte %d changed from %q to %q", path, i, c, artifact[i])
					}
				}
				artifact[i] = c
			}
		}
	}
}

func TestAStreamGetsTheAnswersOfItsArtifactsAlone(t *testing.T) {
	// Several keys are on offer, so a keyless receipt is first batched under the wrong one.
	keys := must.Get(canon.Parse(vectors.Motebit(t, "seeds.json"))).Get("keys")
	pinned := chit.Options{At: mintedAt}
	for _, key := range keys.Items() {
		pinned.Keys = slices.Insert(pinned.Keys, 0, key.Doc().Text("public_key"))
	}
	for _, options := range []chit.Options{{At: mintedAt}, pinned} {
		var lines [][]byte
		var alone []chit.Result
		for _, dir := range []string{"receipt", "tool-invocation", "approval", "grant", "token", "revocation"} {
			for _, path := range must.Get(filepath.Glob(vectors.Own("motebit/" + dir + "/*.json"))) {
				if doc, err := canon.Parse(vectors.Read(t, path)); err == nil {
					// A sound revocation is meant to change its grant's answer.
					if r := readAll(options, doc.Value())[0]; dir != "revocation" || !r.Valid {
						lines, alone = append(lines, doc.Value()), append(alone, r)
					}
				}
			}
		}
		vectors.Property(t, func(t *rapid.T) {
			picks := rapid.SliceOfN(rapid.IntRange(0, len(lines)-1), 2, 40).Draw(t, "artifacts")
			var stream []byte
			for _, n := range picks {
				stream = append(append(stream, lines[n]...), '\n')
			}
			results := readAll(options, stream)
			for i, n := range picks {
				got, want := results[i], alone[n]
				want.Line, want.Facts, want.Unchecked = i+1, got.Facts, got.Unchecked
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("in a stream %s\nalone %s", must.Get(got.MarshalJSON()), must.Get(want.MarshalJSON()))
				}
			}
		})
	}
}

func TestEachBadLineOfALongStreamIsNamed(t *testing.T) {
	lines := slices.Repeat([][]byte{compact(vectors.Motebit(t, "receipt/basic.json"))}, 5000)
	bad := []int{1, 2, 512, 513, 2048, 2049, 4097, 5000}
	for _, n := range bad {
		lines[n-1] = compact(vectors.Motebit(t, "receipt/changed-field.json"))
	}
	for _, text := range [][]byte{bytes.Join(lines, []byte("\n")), fmt.Appendf(nil, "[%s]", bytes.Join(lines, []byte(",\n")))} {
		results := readAll(chit.Options{}, text)
		for i, r := range results {
			if r.Line != i+1 || r.Valid == slices.Contains(bad, i+1) {
				t.Fatalf("result %d: line %d is %s", i+1, r.Line, r.Status)
			}
		}
		if len(results) != len(lines) {
			t.Errorf("%d results", len(results))
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	for _, name := range []string{"receipt/awkward.json", "identity/rotated-twice.md", "audit/chain.jsonl", "audit/chain.json"} {
		text := vectors.Motebit(t, name)
		want := outcomes(readAll(chit.Options{}, text))
		crlf := bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
		for i, saved := range [][]byte{
			crlf, append([]byte("\ufeff"), text...), must.Get(utf16.NewEncoder().Bytes(crlf)), append(bytes.Clone(text), "\n\n"...),
		} {
			results := must.Get(chit.NewVerifier(chit.Options{})).Reader("", iotest.OneByteReader(bytes.NewReader(saved)))
			if got := outcomes(slices.Collect(results)); got != want {
				t.Errorf("%s, form %d: %s, want %s", name, i, got, want)
			}
		}
	}
}

func TestBadInputIsNeverASuccess(t *testing.T) {
	good := string(compact(vectors.Motebit(t, "receipt/basic.json")))
	for text, want := range map[string]string{
		"":                                   "empty",
		"\r\n \n":                            "empty",
		"[]":                                 "empty",
		"words":                              "unrecognised",
		"{}":                                 "unrecognised",
		good + "\nwords\n" + good:            "verified malformed_json verified",
		"words\n" + good:                     "malformed_json verified",
		good[:99] + "\n" + good:              "truncated verified",
		good + "\n" + good[:99]:              "verified truncated",
		good + good + " words":               "verified verified malformed_json",
		"[" + good + "," + good:              "verified verified truncated",
		good + "\n[" + good + "]":            "verified unsigned_context",
		`{"result":"x",` + good[1:]:          "repeated_member",
		"SQLite format 3\x00 from a stream.": "unreadable",
	} {
		if got := outcomes(readAll(chit.Options{}, []byte(text))); got != want {
			t.Errorf("%.120q: %s, want %s", text, got, want)
		}
		if r, err := chit.Verify([]byte(text), chit.Options{}); err == nil || r.Valid {
			t.Errorf("%.120q: Verify gives %s", text, r.Status)
		}
	}
}

func TestLimitsAreRefusedAndTheStreamGoesOn(t *testing.T) {
	good := string(compact(vectors.Motebit(t, "receipt/basic.json")))
	stream := strings.Join([]string{
		good, `{"a":"` + strings.Repeat("a", canon.MaxSize) + `"}`, strings.Repeat(`{"a":`, 1000),
		string(compact(vectors.Motebit(t, "receipt/depth-11.json"))), string(compact(vectors.Motebit(t, "receipt/depth-10.json"))),
	}, "\n")
	if got := outcomes(readAll(chit.Options{}, []byte(stream))); got != "verified too_large too_large too_deep verified" {
		t.Error(got)
	}
}

func TestAFailedReadIsNotCalledTampering(t *testing.T) {
	good := append(compact(vectors.Motebit(t, "receipt/basic.json")), '\n')
	for _, text := range [][]byte{good, bytes.Repeat(good, 100), bytes.Join(chainOf(200), []byte("\n"))} {
		input := io.MultiReader(bytes.NewReader(text[:len(text)-50]), iotest.ErrReader(errors.New("the disk is gone")))
		results := slices.Collect(must.Get(chit.NewVerifier(chit.Options{})).Reader("", input))
		if got := strings.ReplaceAll(outcomes(results), "verified ", ""); got != check.CodeUnreadable {
			t.Error(got)
		}
	}
}

func TestADemandCannotBeEscapedByAnotherType(t *testing.T) {
	receipt, chain := compact(vectors.Motebit(t, "receipt/basic.json")), chainOf(1)[0]
	head := chit.Options{Head: entryHash(chain)}
	for _, options := range []chit.Options{
		head, {Checkpoint: []byte("x")}, {Verdict: "approved"}, {Audience: "sync"}, {Content: "x"},
		{Grant: vectors.Motebit(t, "grant/basic.json")},
	} {
		got := outcomes(append(readAll(options, receipt), readAll(options, bytes.Repeat(receipt, 2))...))
		if got != "nothing_to_hold verified verified nothing_to_hold" {
			t.Errorf("%+v: %s", options, got)
		}
	}
	got := outcomes(readPaths(head, folderOf(t, map[string]string{"a.json": string(receipt), "b.json": string(chain)})))
	if got != "verified verified" {
		t.Errorf("a chain among receipts: %s", got)
	}
}

func TestADamagedTextIsNamedByItsOutermostMembers(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":[1],"approval_id":1,"verdict":`: "approval-decision", `{"a":{"approval_id":1,"verdict":1},`: "unknown",
	} {
		if got := readAll(chit.Options{}, []byte(text))[0].Type; got != want {
			t.Errorf("%s: %s", text, got)
		}
	}
}

func TestADamagedOptionIsAnError(t *testing.T) {
	for name, options := range map[string]chit.Options{
		"key":        {Keys: []string{"f8e7"}},
		"guardian":   {Guardians: []string{""}},
		"identity":   {Identities: [][]byte{vectors.Motebit(t, "identity/broken-link.md")}},
		"revocation": {Revocations: [][]byte{vectors.Motebit(t, "revocation/changed-field.json")}},
		"grant":      {Grant: []byte("{")},
		"head":       {Head: "7bc53c19..."},
		"type":       {Expect: "reciept"}, //nolint:misspell // the slip under test
		"verdict":    {Verdict: "yes"},
		"quorum":     {Quorum: 1},
	} {
		if _, err := chit.NewVerifier(options); err == nil {
			t.Errorf("a damaged %s was accepted", name)
		}
	}
}

func FuzzVerify(f *testing.F) {
	for _, path := range must.Get(filepath.Glob("spec/examples/*.*")) {
		f.Add(must.Get(os.ReadFile(path)))
	}
	f.Add(vectors.Motebit(f, "audit/chain.jsonl"))
	f.Add(vectors.Motebit(f, "token/tick.json"))
	f.Fuzz(func(t *testing.T, text []byte) {
		results := readAll(chit.Options{At: mintedAt}, text)
		if len(results) == 0 {
			t.Fatal("no result")
		}
		for _, r := range results {
			if _, err := r.MarshalJSON(); err != nil || (r.Status == chit.Verified) != (len(r.Errors)+len(r.Unproven) == 0) {
				t.Fatalf("%+v, %v", r, err)
			}
		}
	})
}
