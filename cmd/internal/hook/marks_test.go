package hook

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/cmd/internal/marks"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/must"
)

func TestNoSpellingOfAWritePutsAMarkOverASecret(t *testing.T) {
	stored := "password: " + strings.Repeat("q7Zt3K", 3) + "\n"
	marked := redact.Text(stored, redact.Credentials)
	dir := filepath.Dir(must.Save(t, "c.yml", stored))
	for _, name := range []string{"c.yml", " c.yml", "  c.yml"} {
		if !patchWritesMark(dir, "*** Add File:"+name+"\n+"+marked) {
			t.Errorf("a patch for %q passes", name)
		}
	}
	if storedText(dir, "$PWD/c.yml") != stored {
		t.Error("$PWD hides the file")
	}
	if !marks.Overwrites(redact.Credentials, stored, fmt.Appendf(nil, `{"new_string":%q,"old_string":""}`, marked)) {
		t.Error("an edit with no old text passes")
	}
}
