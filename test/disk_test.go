package test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chit/chit/internal/must"
)

// The simulation can fail only the steps that pass through package disk.
func TestAHomeIsChangedThroughPackageDiskWhichNoProgramIntercepts(t *testing.T) {
	writers := []string{"gate", "internal/homedir", "internal/payload", "cmd/internal/home", "cmd/internal/custody"}
	direct := regexp.MustCompile(`\bos\.(WriteFile|OpenFile|Create|CreateTemp|Mkdir\w*|Rename|Remove|RemoveAll|Truncate|Link|CopyFS)\(`)
	intercepts := regexp.MustCompile(`\b(disk\.Intercept|uptime\.Simulate)\b`)
	for _, p := range ourPackages(t, linux) {
		for _, name := range p.GoFiles {
			path := filepath.Join(p.Dir, name)
			source := must.Get(os.ReadFile(path))
			if call := direct.Find(source); call != nil && withinAny(p.ImportPath, writers...) {
				t.Errorf("%s calls %s); use package internal/disk", path, call)
			}
			if intercepts.Match(source) {
				t.Errorf("%s stands in for the disk or the uptime, which only tests may", path)
			}
		}
	}
}
