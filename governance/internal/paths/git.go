package paths

import (
	"os"
	"path/filepath"
	"strings"
)

func has(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// nearest finds one of some names in a folder, or else in the first above it that has one. It gives nothing if none does.
func (p Path) nearest(names ...string) string {
	for dir := p.reals[len(p.reals)-1]; ; dir = filepath.Dir(dir) {
		for _, name := range names {
			if has(dir, name) {
				return filepath.Join(dir, name)
			}
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// InBareRepository reports whether git, started in a folder, could take its settings from one that is not named .git.
// Such a folder can come with a clone, and its settings can name a command to run.
func (p Path) InBareRepository() bool { return filepath.Base(p.nearest(".git", "HEAD")) == "HEAD" }

// InRepository reports whether a folder is in a repository's working tree.
func (p Path) InRepository() bool { return p.nearest(".git") != "" }

// HasCommit reports whether a folder is in a repository whose HEAD surely names a commit.
func (p Path) HasCommit() bool {
	git := p.nearest(".git")
	head, err := os.ReadFile(filepath.Join(git, "HEAD"))
	if git == "" || err != nil {
		return false
	}
	branch, attached := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: ")
	if !attached || has(git, branch) {
		return true
	}
	packed, _ := os.ReadFile(filepath.Join(git, "packed-refs"))
	return strings.Contains(string(packed), " "+branch+"\n")
}
