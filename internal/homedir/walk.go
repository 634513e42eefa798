package homedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/chit/chit/internal/logfile"
)

// maxFolderDepth stops a link that leads back into the home.
const maxFolderDepth = 16

// parts are what chit keeps in a home, but for the caches that it makes again. All else there is the user's own.
var parts = []string{
	OwnerFile, AgentFile, DraftFile, PolicyFile, LogDir, PseudonymFile, RetiredDir, StagingDir, lockFile, journalFile,
	logfile.MarkFile, logfile.AgentCertFile, "buzz", "calls-1", "clock", "console", "erasure", "keys", "payloads",
	"publish.json", "publish.lock", "retained", "signer", "subjects", "tokens-1", "torn", "vault.age", "waiting",
}

func isInPart(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains(parts, top) && path.Base(name)[0] != '.'
}

// Walk visits the home's plain files, named as in an fs.FS, and follows links as [List] does.
// It passes over the files and folders that takes refuses, those that go meanwhile, and the user's own links that lead nowhere.
func (d Dir) Walk(takes func(name string) bool, visit func(name string, info fs.FileInfo) error) error {
	return d.walk(".", 0, takes, visit)
}

func (d Dir) walk(folder string, depth int, takes func(string) bool, visit func(string, fs.FileInfo) error) error {
	if depth > maxFolderDepth {
		return fmt.Errorf("%s lies more than %d folders deep; remove any link that loops", d.Path(folder), maxFolderDepth)
	}
	entries, err := list(d.Path(folder), func(name string) bool { return isInPart(path.Join(folder, name)) })
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if !takes(name) {
			continue
		}
		info, err := os.Stat(d.Path(name))
		switch {
		case err != nil:
		case info.IsDir():
			err = d.walk(name, depth+1, takes, visit)
		case info.Mode().IsRegular():
			err = visit(name, info)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// CheckReachable fails if a part of the home is on a disk that is away, or is closed to this user.
// Such a part looks lost or damaged, and a repair would replace it.
func (d Dir) CheckReachable() error {
	if !Exists(d.Path(lockFile)) && !Exists(d.Path(PolicyFile)) {
		return nil // it may be any folder, named by mistake
	}
	if err := d.checkUser(); err != nil {
		return err
	}
	err := d.Walk(isInPart, func(name string, _ fs.FileInfo) error {
		file, err := os.Open(d.Path(name))
		if err != nil {
			return err
		}
		return file.Close()
	})
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; all in the home must belong to the user who runs chit, so give it back with chown or chmod", err)
	case errors.Is(err, ErrAway):
		return err
	}
	return nil // any other failure may be damage
}
