package canon

import "testing"

func TestADecodingErrorNamesTheMemberAndNoGoType(t *testing.T) {
	for text, want := range map[string]string{
		`[]`:                "it is not a JSON object",
		`{"a":{"b":"one"}}`: "a/b has the wrong type",
		`{"a":{"b":300}}`:   "a/b: value out of range",
	} {
		var into struct {
			A struct {
				B int8 `json:"b"`
			} `json:"a"`
		}
		if err := Value(text).Decode(&into); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
