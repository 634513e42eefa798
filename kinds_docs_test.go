package chit_test

import (
	"bytes"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/vectors"
)

func TestTheDocsSayWhatEveryKindProves(t *testing.T) {
	page := vectors.Read(t, vectors.Repo("docs", "kinds.md"))
	for _, k := range chit.Kinds() {
		row := "\n| `" + k.Type + "` |"
		if k.OnRequest {
			row = "\n| `" + k.Type + "` † |"
		}
		if !bytes.Contains(page, []byte(row)) {
			t.Errorf("docs/kinds.md has no row that starts %q", row[1:])
		}
	}
}
