package policy

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing"
)

// The digest is of the rules as they are sealed, so a comment may change freely.
func TestTheEditionRisesWithThePreset(t *testing.T) {
	preset, err := parseCoding()
	if err != nil {
		t.Fatal(err)
	}
	sealed, err := json.Marshal(preset)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%d %.4x", codingEdition, sha256.Sum256(sealed)); got != "3 e7aca436" {
		t.Errorf("the preset's rules have changed: raise codingEdition, and expect %q here", got)
	}
}
