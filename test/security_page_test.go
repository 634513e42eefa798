package test

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chit/chit/internal/vectors"
)

func TestEachSecurityClaimNamesARealTest(t *testing.T) {
	var source []byte
	err := filepath.WalkDir(vectors.Repo(), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			source = append(source, vectors.Read(t, path)...)
		}
		return err
	})
	names := regexp.MustCompile("`((?:Test|Fuzz)\\w+)").FindAllSubmatch(vectors.Read(t, vectors.Repo("SECURITY.md")), -1)
	if err != nil || names == nil {
		t.Fatalf("%d names, %v", len(names), err)
	}
	for _, name := range names {
		if !bytes.Contains(source, []byte("func "+string(name[1])+"(")) {
			t.Errorf("there is no %s", name[1])
		}
	}
}
