package split_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/split"
)

// items spells each item as "line.element text", with "!" for one that has an error.
func items(r *split.Reader) (all []string) {
	for item, ok := r.Next(); ok; item, ok = r.Next() {
		if item.Err != nil {
			item.Text = []byte("!")
		}
		all = append(all, fmt.Sprintf("%d.%d %s", item.Line, item.Element, item.Text))
	}
	return all
}

var layouts = []struct {
	name, text string
	want       []string
}{
	{"nothing", " \r\n", nil},
	{"empty array", "[ ]", nil},
	{"lines", "{\"a\":1}\n\n{\"b\":2}", []string{`1.0 {"a":1}`, `3.0 {"b":2}`}},
	{"CRLF", "{\"a\":1}\r\n\r\n{\"b\":2}\r\n", []string{`1.0 {"a":1}`, `3.0 {"b":2}`}},
	{"torn last line", "{\"a\":1}\n{\"b\":\"x", []string{`1.0 {"a":1}`, `2.0 {"b":"x`}},
	{"torn middle line", "{}\n{\"b\":\"x\n{}\n", []string{`1.0 {}`, `2.0 {"b":"x`, `3.0 {}`}},
	{"torn first line", "{\"b\":\"x\n{\"a\":1}\n{}\n", []string{`1.0 {"b":"x`, `2.0 {"a":1}`, `3.0 {}`}},
	{"stray words", "{}\nwords\n{}", []string{`1.0 {}`, `2.0 words`, `3.0 {}`}},
	{"pretty", "{\n \"a\": \"}\\\"\"\n}\n{\n}", []string{"1.0 {\n \"a\": \"}\\\"\"\n}", "4.0 {\n}"}},
	{"pretty and torn", "{\n \"a\": 1\n", []string{"1.0 {\n \"a\": 1"}},
	{"concatenated", `{"a":"\\"}  {"b":2}{}`, []string{`1.0 {"a":"\\"}`, `1.0 {"b":2}`, `1.0 {}`}},
	{"array", "[{\"a\":[1]},\n {}, 7]\n", []string{`1.1 {"a":[1]}`, `2.2 {}`, `2.3 7`}},
	{"two arrays", "[{}]\n[{}]", []string{`1.1 {}`, `2.1 {}`}},
	{"array of strings", `["a", "b"]`, []string{`1.0 ["a", "b"]`}},
	{"array without its end", `[{},{}`, []string{`1.1 {}`, `1.2 {}`, `1.3 !`}},
	{"array without a comma", `[{} {}]`, []string{`1.1 {}`, `1.2 !`}},
	{"array with a last comma", `[{},]`, []string{`1.1 {}`, `1.2 !`}},
	{"words after an array", "[{}] words", []string{`1.1 {}`, `1.0 words`}},
}

func TestLayouts(t *testing.T) {
	for _, c := range layouts {
		for how, r := range map[string]*split.Reader{
			"whole":           split.New([]byte(c.text), nil),
			"byte by byte":    split.New(nil, iotest.OneByteReader(strings.NewReader(c.text))),
			"end with a read": split.New(nil, iotest.DataErrReader(strings.NewReader(c.text))),
		} {
			if got := items(r); !slices.Equal(got, c.want) || r.Err() != nil {
				t.Errorf("%s, %s: got %q, %v; want %q", c.name, how, got, r.Err(), c.want)
			}
		}
	}
}

func TestAFailedReadIsNotTakenForDamage(t *testing.T) {
	failure := errors.New("the disk is gone")
	for _, text := range []string{"{}\n{\"a\":", `[{},{"a":`, `[{},`, "{}{\n"} {
		r := split.New(nil, io.MultiReader(strings.NewReader(text), iotest.ErrReader(failure)))
		if got := items(r); len(got) != 1 || !errors.Is(r.Err(), failure) {
			t.Errorf("%q: %q, %v", text, got, r.Err())
		}
	}
}

func TestAHugeTextIsRefused(t *testing.T) {
	huge := `{"a":"` + strings.Repeat("a", canon.MaxSize+1<<20) + `"}`
	for text, want := range map[[2]string][]string{
		{"{}\n", "\n{}"}: {"1.0 {}", "2.0 !", "3.0 {}"},
		{"", "\n{}"}:     {"1.0 !", "2.0 {}"},
		{"[{},", ",{}]"}: {"1.1 {}", "1.2 !"},
	} {
		if got := items(split.New(nil, strings.NewReader(text[0]+huge+text[1]))); !slices.Equal(got, want) {
			t.Errorf("%q: got %.40q, want %q", text, got, want)
		}
	}
	if _, err := split.ReadText(strings.NewReader(huge)); !errors.Is(err, canon.ErrTooLarge) {
		t.Error(err)
	}
}

func TestByteOrderMarks(t *testing.T) {
	const text = `{"é":"😀"}`
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + text, little, big} {
		if got, err := split.ReadText(iotest.OneByteReader(strings.NewReader(saved))); string(got) != text {
			t.Errorf("%q: %q, %v", saved, got, err)
		}
	}
}

// Whatever the input, the way it arrives changes nothing, and no byte is
// passed over in silence unless a parser is given something to refuse.
func FuzzSplit(f *testing.F) {
	for _, c := range layouts {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		whole := items(split.New(bytes.Clone(text), nil))
		if slow := items(split.New(nil, iotest.OneByteReader(bytes.NewReader(text)))); !slices.Equal(whole, slow) {
			t.Fatalf("whole %q, byte by byte %q", whole, slow)
		}
		var given []byte
		r := split.New(bytes.Clone(text), nil)
		for item, ok := r.Next(); ok; item, ok = r.Next() {
			if _, err := canon.Parse(item.Text); err != nil {
				return
			}
			given = append(given, item.Text...)
		}
		content := func(b []byte) []byte {
			return slices.DeleteFunc(b, func(c byte) bool { return strings.IndexByte("[], \t\r\n", c) >= 0 })
		}
		if !bytes.Equal(content(given), content(bytes.Clone(text))) {
			t.Fatalf("%q lost text: %q", text, whole)
		}
	})
}
