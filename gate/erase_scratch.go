package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/payload"
)

// dropScratch removes the copies of payloads and subjects that an interrupted change left, where no erasure
// would look. The caller holds the home's lock, so no change is under way and no journal needs them.
func dropScratch(dir homedir.Dir) (err error) {
	if homedir.Exists(dir.Path(homedir.StagingDir)) {
		err = disk.RemoveAll(dir.Path(homedir.StagingDir))
	}
	folders, _ := logFolders(dir) // whatever needs one that is out of reach says so
	for _, folder := range folders {
		for _, within := range []string{path.Join(payload.Dir, "*"), subjectsDir} {
			names, _ := fs.Glob(os.DirFS(string(folder)), path.Join(within, logfile.TempPattern)) // only a pattern can be wrong
			for _, name := range names {
				err = errors.Join(err, disk.Remove(folder.Path(name)))
			}
		}
	}
	return err
}

// copyPatterns match the files of payloads and subjects, and the copies that an editor or a sync tool names after them or their folders.
var copyPatterns = []string{payload.Dir + "*/*/[0-9]*", subjectsDir + "*/[0-9a-f][0-9a-f]*"}

// isOwnFile reports whether a name that matches one of those is a file that erasure looks after.
func isOwnFile(name string) bool {
	folder, file := path.Split(name)
	if folder == subjectsDir+"/" {
		return len(file) == 2
	}
	level, inPayloads := strings.CutPrefix(path.Clean(folder), payload.Dir+"/")
	rest := strings.TrimLeft(file, "0123456789")
	return inPayloads && new(identity.Sensitivity).UnmarshalText([]byte(level)) == nil && (rest == "" || rest == ".next")
}

// findLikePatterns gives the paths that match copyPatterns, in every log of a home.
func findLikePatterns(dir homedir.Dir) (own, others []string) {
	folders, _ := logFolders(dir) // whatever needs one that is out of reach says so
	for _, folder := range folders {
		for _, pattern := range copyPatterns {
			names, _ := fs.Glob(os.DirFS(string(folder)), pattern) // only a pattern can be wrong
			for _, name := range names {
				if isOwnFile(name) {
					own = append(own, folder.Path(name))
				} else if path.Base(name) != "desktop.ini" { // Windows' own, which starts as a file of subjects does
					others = append(others, folder.Path(name))
				}
			}
		}
	}
	return own, others
}

// findStrayCopies names the copies that would outlast an erasure. They are not chit's to remove.
func findStrayCopies(dir homedir.Dir) (strays []error) {
	own, others := findLikePatterns(dir)
	if len(others) == 0 {
		return nil
	}
	reached := map[string]bool{} // where the home's own files lie, which behind a link may be under any name
	for _, file := range own {
		lies, _ := filepath.EvalSymlinks(file) // then it has gone
		reached[lies] = true
	}
	for _, other := range others {
		lies, err := filepath.EvalSymlinks(other)
		if !errors.Is(err, fs.ErrNotExist) && (err != nil || !reached[strings.TrimSuffix(lies, ".next")]) {
			strays = append(strays, fmt.Errorf("%s looks like a copy, which no erasure reaches; delete it", other))
		}
	}
	return strays
}
