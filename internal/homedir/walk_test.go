package homedir

import (
	"path/filepath"
	"testing"

	"github.com/chit/chit/internal/must"
)

// A part that is not known would be left out of a backup, unnoticed, while its disk is away.
func TestAllThatAReleasedHomeHoldsIsAPartOrACache(t *testing.T) {
	paths := must.Get(filepath.Glob("../../test/released/testdata/*/home/*"))
	if len(paths) == 0 {
		t.Fatal("there is no released home")
	}
	caches := map[string]bool{"state": true, "state-pages": true, "state-progress": true, "index": true, "reserve": true}
	for _, path := range paths {
		if name := filepath.Base(path); isInPart(name) == caches[name] {
			t.Errorf("%s must be either a part or a cache", name)
		}
	}
}
