package chit_test

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/vectors"
)

func TestAResultIsWrittenAsItsTagsSay(t *testing.T) {
	pieces := []string{"", "a", `"`, `\`, "\n", "\x00", "\x7f", "<", ":", "{", "é", "\u2028", "😀", "\xff", "\xed\xa0\x80", "\xe2\x80"}
	texts := rapid.Custom(func(t *rapid.T) any {
		return rapid.SampledFrom(pieces).Draw(t, "start") + rapid.SampledFrom(pieces).Draw(t, "end")
	})
	details := rapid.SampledFrom([]any{map[string]any(nil), map[string]any{}, map[string]any{"z": 1, "a": []string{"\xff"}}})
	results := rapid.MakeCustom[chit.Result](rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
		reflect.TypeFor[string](): texts, reflect.TypeFor[map[string]any](): details,
	}})
	vectors.Property(t, func(t *rapid.T) {
		type byTags chit.Result
		r := results.Draw(t, "result")
		want, err := json.Marshal(byTags(r), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := r.MarshalJSON(); err != nil || string(got) != string(want) {
			t.Fatalf("got %s, %v\nwant %s", got, err, want)
		}
	})
}
