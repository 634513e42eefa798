package canon_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/vectors"
)

func parse(t testing.TB, text string) canon.Doc {
	t.Helper()
	doc, err := canon.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return doc
}

func TestJCSVectors(t *testing.T) {
	dir := vectors.Outside(t, "jcs")
	inputs, _ := filepath.Glob(filepath.Join(dir, "input", "*.json"))
	if len(inputs) == 0 {
		t.Fatal("no vectors in", dir)
	}
	for _, input := range inputs {
		want := vectors.Read(t, filepath.Join(dir, "output", filepath.Base(input)))
		if got := parse(t, string(vectors.Read(t, input))).Value(); !bytes.Equal(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", input, got, want)
		}
	}
}

func TestBytesEqualMotebits(t *testing.T) {
	seeds := vectors.Load[struct {
		Cases []struct {
			Input     string `json:"input"`
			Canonical string `json:"canonical"`
		} `json:"canonical_json"`
	}](t, vectors.Own("motebit/seeds.json"))
	refused := 0
	for _, c := range seeds.Cases {
		doc, err := canon.Parse([]byte(c.Input))
		if errors.Is(err, canon.ErrRepeated) || err != nil && strings.Contains(c.Input, "1e999") {
			refused++
		} else if string(doc.Value()) != c.Canonical {
			t.Errorf("%s: got %s, %v; want %s", c.Input, doc.Value(), err, c.Canonical)
		}
	}
	if refused != 2 {
		t.Errorf("refused %d of %d; want the repeated member and the overflow", refused, len(seeds.Cases))
	}
}

func TestSpellings(t *testing.T) {
	for input, want := range map[string]string{
		`"\u003c>&\/\u2028\u007f"`:               "\"<>&/\u2028\x7f\"",
		`"\u000A\u001F\b\u0022\u005c"`:           `"\n\u001f\b\"\\"`,
		`"\uD83D cut \ude00\uD83D\uDE00"`:        `"\ud83d cut \ude00😀"`,
		`{"\ue000":1,"😀":2,"\ud83d":3,"a\"":4}`:  "{\"a\\\"\":4,\"\\ud83d\":3,\"😀\":2,\"\ue000\":1}",
		`[-0, 1.0, 1e21, 1e20, 1e-7, 1e-999]`:    `[0,1,1e+21,100000000000000000000,1e-7,0]`,
		"\t{ \"b\" : [ ] ,\r\n\"a\" : { } } \n ": `{"a":{},"b":[]}`,
	} {
		if got := parse(t, input).Value(); string(got) != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
}

func TestAmbiguousTextIsRefused(t *testing.T) {
	for _, input := range []string{`{"a":1,"a":1}`, `{"a":1,"b":2,"\u0061":3}`, `[{"x":{"😀":1,"\ud83d\ude00":2}}]`, `{"":1,"":2}`} {
		if _, err := canon.Parse([]byte(input)); !errors.Is(err, canon.ErrRepeated) {
			t.Errorf("%s: %v", input, err)
		}
	}
	for _, input := range []string{
		"\"\xff\"", "\"\xed\xa0\xbd\"", "\"\xc0\xaf\"", `1e999`, `01`, `{} {}`, "\"\n\"", `[1,]`, "\ufeff{}", "{}\x00",
	} {
		if doc, err := canon.Parse([]byte(input)); err == nil {
			t.Errorf("%q was read as %s", input, doc.Value())
		}
	}
}

func TestEveryPrefixIsCalledTruncated(t *testing.T) {
	text := `{"a":[1.5e+3,true,null,"é😀\u00e9\ud83d\ude00\n"], "b":{"c":-1}}`
	for n := range len(text) {
		if _, err := canon.Parse([]byte(text[:n])); !errors.Is(err, canon.ErrTruncated) {
			t.Errorf("%s: %v", text[:n], err)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	parse(t, nested(canon.MaxDepth))
	if _, err := canon.Parse([]byte(nested(canon.MaxDepth + 1))); !errors.Is(err, canon.ErrTooDeep) {
		t.Error(err)
	}
	largest := `"` + strings.Repeat("a", canon.MaxSize-2) + `"`
	parse(t, largest)
	if _, err := canon.Parse([]byte(largest + " ")); !errors.Is(err, canon.ErrTooLarge) {
		t.Error(err)
	}
}

func TestLargeIntegersAreRoundedRefusedOrKept(t *testing.T) {
	const text = `{"pay":{"amount":9007199254740993},"tip":0.10}`
	if got := parse(t, text).Value(); string(got) != `{"pay":{"amount":9007199254740992},"tip":0.1}` {
		t.Errorf("Round: %s", got)
	}
	_, err := (&canon.Parser{Numbers: canon.Refuse}).Parse([]byte(text))
	if !errors.Is(err, canon.ErrInexact) || !strings.Contains(err.Error(), `"amount"`) {
		t.Errorf("Refuse: %v", err)
	}
	doc, _ := (&canon.Parser{Numbers: canon.Keep}).Parse([]byte(text))
	if string(doc.Value()) != `{"pay":{"amount":9007199254740993},"tip":0.1}` {
		t.Errorf("Keep: %s", doc.Value())
	}
}

func TestEditingAnObject(t *testing.T) {
	doc := parse(t, `{"d":"x,}","b":[{"a":1}],"a":1,"c":null}`)
	for _, c := range []struct {
		got  []byte
		want string
	}{
		{doc.AppendWithout(nil, "a"), `{"b":[{"a":1}],"c":null,"d":"x,}"}`},
		{doc.AppendWithout(nil, "b", "d"), `{"a":1,"c":null}`},
		{doc.AppendOnly([]byte("> "), "d", "z"), `> {"d":"x,}"}`},
		{doc.AppendOnly(nil), `{}`},
		{doc.With("e", canon.String("\n")).Value(), `{"a":1,"b":[{"a":1}],"c":null,"d":"x,}","e":"\n"}`},
		{doc.With("b", canon.Value("2")).Value(), `{"a":1,"b":2,"c":null,"d":"x,}"}`},
		{parse(t, `{}`).With("a", canon.Value("2")).Value(), `{"a":2}`},
		{canon.String(parse(t, `"\ud83d\\"`).Value().Text()), `"\ud83d\\"`},
		{parse(t, `"\ud83d"`).Value().AppendUTF8(nil), "\ufffd"},
	} {
		if string(c.got) != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

// agree holds the parser to jsontext wherever RFC 8785 has an answer.
func agree(parser *canon.Parser, text []byte) error {
	doc, err := parser.Parse(text)
	want := jsontext.Value(bytes.Clone(text))
	wantErr := want.Canonicalize()
	switch {
	case err != nil && wantErr == nil && !errors.Is(err, canon.ErrTooDeep) && !strings.Contains(err.Error(), "number is too large"):
		return fmt.Errorf("%q is refused: %w", text, err)
	case err != nil:
		return nil
	case wantErr != nil && !bytes.Contains(doc.Value(), []byte(`\ud`)):
		return fmt.Errorf("%q is accepted, but jsontext says: %w", text, wantErr)
	case wantErr == nil && !bytes.Equal(doc.Value(), want):
		return fmt.Errorf("%q gives %s, want %s", text, doc.Value(), want)
	}
	if again, err := canon.Parse(doc.Value()); err != nil || !bytes.Equal(again.Value(), doc.Value()) {
		return fmt.Errorf("%s is not its own canonical form", doc.Value())
	}
	indexed := doc.Value().Doc()
	for name, value := range doc.Members() {
		if raw := string(name.Raw()); !bytes.Equal(doc.Get(raw), value) || !bytes.Equal(indexed.Get(raw), value) {
			return fmt.Errorf("%s: the index is wrong for %s", doc.Value(), name)
		}
	}
	return nil
}

// jsonText draws JSON in any spelling, with names that are often nearly alike.
func jsonText(t *rapid.T, depth int) string {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
	space := func() string { return pick("", "", "", " ", "\r\n\t") }
	str := func() string {
		text := `"` + pick("", "", "delegat", "delegate")
		runes := rapid.SampledFrom([]rune("abZ09 !/<\"\\\n\x00\x1f\x7fé\u2028\ue000\uffff😀\U0010ffff"))
		for _, r := range rapid.SliceOfN(runes, 0, 4).Draw(t, "") {
			if r < ' ' || r == '"' || r == '\\' || rapid.IntRange(0, 4).Draw(t, "") == 0 {
				for _, unit := range utf16.AppendRune(nil, r) {
					text += fmt.Sprintf(pick(`\u%04x`, `\u%04X`), unit)
				}
			} else {
				text += string(r) + pick("", "", "", `\n`, `\/`, `\\`, `\"`)
			}
		}
		return text + `"`
	}
	list := func(item func() string) string {
		items := make([]string, rapid.IntRange(0, 40>>(2*depth)).Draw(t, ""))
		for i := range items {
			items[i] = space() + item() + space()
		}
		return strings.Join(items, ",") + space()
	}
	switch rapid.IntRange(0, 5).Draw(t, "") {
	case 0, 1:
		return "{" + list(func() string { return str() + space() + ":" + space() + jsonText(t, depth+1) }) + "}"
	case 2:
		return "[" + list(func() string { return jsonText(t, depth+1) }) + "]"
	case 3:
		return str()
	case 4:
		value := rapid.Float64Range(-math.MaxFloat64/2, math.MaxFloat64/2).Draw(t, "")
		return strconv.FormatFloat(value, pick("e", "f", "G")[0], rapid.IntRange(-1, 20).Draw(t, ""), 64)
	}
	return pick("true", "false", "null", "-0", strconv.FormatInt(rapid.Int64().Draw(t, ""), 10))
}

func TestAgreesWithJSONText(t *testing.T) {
	var parser canon.Parser
	vectors.Property(t, func(t *rapid.T) {
		for range 10 {
			text := []byte(jsonText(t, 0))
			damaged := bytes.Clone(text)
			damaged[rapid.IntRange(0, len(text)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			if err := errors.Join(agree(&parser, text), agree(&parser, damaged)); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"awkward", "respelled", "lone-surrogate", "duplicate-member"} {
		f.Add(vectors.Read(f, vectors.Own("motebit/receipt/"+name+".json")))
	}
	f.Add([]byte(` {"b":[1e2,-0.0,{"\u0061":null,"":true}], "\ud83d\ude00":"\/"}`))
	var parser canon.Parser
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := agree(&parser, text); err != nil {
			t.Fatal(err)
		}
	})
}
