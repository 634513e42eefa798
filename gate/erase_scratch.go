package gate

import (
	"errors"
	"io/fs"
	"os"
	"path"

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
