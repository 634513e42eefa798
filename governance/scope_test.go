package governance_test

import (
	"testing"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/vectors"
)

func TestScopesNarrowAsMotebitsDo(t *testing.T) {
	seeds := vectors.Load[struct {
		Scopes []struct {
			Parent   string `json:"parent"`
			Child    string `json:"child"`
			Narrowed bool   `json:"narrowed"`
		} `json:"scopes"`
	}](t, vectors.Own("motebit/seeds.json"))
	if len(seeds.Scopes) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range seeds.Scopes {
		if governance.ParseScope(c.Child).Within(governance.ParseScope(c.Parent)) != c.Narrowed {
			t.Errorf("%q within %q is not %v", c.Child, c.Parent, c.Narrowed)
		}
	}
}
