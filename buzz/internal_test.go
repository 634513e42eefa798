package buzz

import (
	"bytes"
	"encoding/csv"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/oracle"
	"github.com/chit/chit/internal/vectors"
)

// Rows 0 to 14 get their answers. Rows 15 to 18 are not run: their messages are
// not 32 bytes, Nostr signs only hashes, and the verifier takes nothing else.
func TestBIP340(t *testing.T) {
	rows, err := csv.NewReader(bytes.NewReader(vectors.Read(t, vectors.Outside(t, "buzz/bip340-test-vectors.csv")))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var checked int
	var leftOut []string
	for _, row := range rows[1:] {
		message, _ := hex.DecodeString(row[4])
		if len(message) != 32 {
			leftOut = append(leftOut, row[0])
			continue
		}
		key, err := parseNostrKey(strings.ToLower(row[2]))
		if got := key.signed([32]byte(message), strings.ToLower(row[5])); err != nil || got != (row[6] == "TRUE") {
			t.Errorf("row %s: got %v, %v", row[0], got, err)
		}
		checked++
	}
	if checked != 15 || strings.Join(leftOut, " ") != "15 16 17 18" {
		t.Errorf("checked %d rows, and left out %v", checked, leftOut)
	}
}

func detailOf(row []byte) ([]byte, error) {
	doc, err := canon.Parse(row)
	if err != nil {
		return nil, err
	}
	return rustDetail(oracle.OrNull(doc.Get("detail")), row)
}

var rustSpellings = map[string]string{
	`{"b": 1, "a": [true, null, "\u0001\/"]}`:      `{"a":[true,null,"\u0001/"],"b":1}`,
	`{"😀":1,"～":2}`:                                `{"～":2,"😀":1}`,
	`[1.0, 1.50, 1e2, -0, 0.00001, 1e-7, 1e16]`:    `[1.0,1.5,100.0,-0.0,0.00001,1e-7,1e16]`,
	`[9007199254740993,-9223372036854775808]`:      `[9007199254740993,-9223372036854775808]`,
	`[18446744073709551615,18446744073709551616]`:  `[18446744073709551615,1.8446744073709552e19]`,
	`{"a\\":2.0,"b\"":{"y":{},"x":[]},"c":"1.0e"}`: `{"a\\":2.0,"b\"":{"x":[],"y":{}},"c":"1.0e"}`,
}

func TestDetailIsSpeltAsBuzzSpellsIt(t *testing.T) {
	for written, want := range rustSpellings {
		if got, err := detailOf([]byte(`{"detail":` + written + `}`)); string(got) != want {
			t.Errorf("%s gave %s, %v; want %s", written, got, err, want)
		}
	}
}

// FuzzDetail holds the short cut through canonical JSON to the long way round.
func FuzzDetail(f *testing.F) {
	for written := range rustSpellings {
		f.Add([]byte(written))
	}
	f.Fuzz(func(t *testing.T, detail []byte) {
		got, err := detailOf([]byte(`{"detail":` + string(detail) + `}`))
		if err != nil || !jsontext.Value(detail).IsValid() {
			return
		}
		if want, err := appendRust(nil, jsontext.NewDecoder(bytes.NewBuffer(detail))); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %s, want %s, %v", got, want, err)
		}
	})
}

func FuzzMessage(f *testing.F) {
	f.Add(oracle.CapabilityPrefix + "0x2bb9c8856e40d2c3ea2de695b8c89494e5191b45:chain=1&action=a=b&expires<9&notbefore>0")
	f.Fuzz(func(t *testing.T, message string) {
		if r, err := ParseMessage(message); err == nil && (r.Message() != message || strings.ContainsAny(message, " \n\x1b")) {
			t.Errorf("read as %q", r.Message())
		}
	})
}

func FuzzGrant(f *testing.F) {
	f.Add(vectors.Read(f, vectors.Own("oracle/grant/ok-same-id.json")))
	f.Fuzz(func(t *testing.T, text []byte) {
		g, _ := ParseGrant(text)
		if g == nil {
			return
		}
		if again, wrong := ParseGrant([]byte(strings.Replace(g.Canonical(), `"version":1,`, "", 1))); again == nil || again.ID() != g.ID() {
			t.Errorf("its normal form is not normal: %v", wrong)
		}
	})
}
