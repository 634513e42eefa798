package chit

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// refinements are the kinds that are by design also of a weaker one, which --expect can ask for.
var refinements = []string{"log audit-chain", "signed-grant grant"}

// Were a sample to match two kinds, the order of the table would decide which rules it meets.
func TestNoSampleMatchesTwoKinds(t *testing.T) {
	seen := 0
	try := func(path string, doc canon.Doc) {
		var matched []string
		for _, k := range kinds() {
			if !k.OnRequest && !k.ArrayOnly && k.Matches(doc) {
				matched = append(matched, string(k.Type))
			}
		}
		seen += len(matched)
		if len(matched) > 1 && !slices.Contains(refinements, strings.Join(matched, " ")) {
			t.Errorf("%s matches %v", path, matched)
		}
	}
	folders := []string{vectors.Repo("spec"), vectors.Repo("test", "released"), os.Getenv("CHIT_OUTSIDE_VECTORS")}
	for _, folder := range slices.DeleteFunc(folders, func(name string) bool { return name == "" }) {
		must.Do(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !strings.Contains(path, ".json") {
				return err
			}
			for _, doc := range documentsIn(must.Read(t, path)) {
				try(path, doc)
			}
			return nil
		}))
	}
	if seen < 300 {
		t.Errorf("only %d samples were recognised", seen)
	}
}

func documentsIn(text []byte) (docs []canon.Doc) {
	if doc, err := canon.Parse(text); err == nil {
		for _, item := range doc.Value().Items() {
			docs = append(docs, item.Doc())
		}
		return append(docs, doc)
	}
	for line := range strings.Lines(string(text)) {
		if doc, err := canon.Parse([]byte(line)); err == nil {
			docs = append(docs, doc)
		}
	}
	return docs
}
