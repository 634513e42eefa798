package homedir

import (
	"fmt"
	"path/filepath"
	"time"
)

// The folders that repairs and restores use.
const (
	// RetiredDir holds a folder for each log that was replaced, laid out as a home is.
	RetiredDir = "retired"
	// StagingDir holds a change that is too large for the journal, until the journal moves it into place.
	StagingDir = "staging"
)

// NewRetired names a folder within RetiredDir that is not in use, relative to the home. The caller holds the lock.
func (d Dir) NewRetired(now time.Time) string {
	first := filepath.Join(RetiredDir, now.UTC().Format("2006-01-02T150405.000"))
	name := first
	for n := 2; Exists(d.Path(name)); n++ {
		name = fmt.Sprintf("%s-%d", first, n)
	}
	return name
}

// Retired lists the folders of the retired logs, oldest first. With an error it still gives those that it could reach.
func (d Dir) Retired() (folders []Dir, err error) {
	entries, err := List(d.Path(RetiredDir))
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, Dir(d.Path(RetiredDir, entry.Name())))
		}
	}
	return folders, err
}

// HomeOfRetired gives the home in which d is the folder of a retired log, if it is one.
func (d Dir) HomeOfRetired() (home Dir, retired bool) {
	parent := filepath.Dir(string(d))
	home = Dir(filepath.Dir(parent))
	return home, filepath.Base(parent) == RetiredDir && Exists(home.Path(PseudonymFile)) && !Exists(d.Path(PseudonymFile))
}
