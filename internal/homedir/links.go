package homedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chit/chit/internal/disk"
)

// List is [os.ReadDir] for a part of a home, which may have been moved to another disk and linked to. It follows
// links, and gives nothing for a folder that was never made. It fails, with what it could list, if a link leads nowhere.
func List(folder string) ([]fs.DirEntry, error) {
	return list(folder, func(string) bool { return true })
}

// list leaves out, without failing, a link that it cannot follow and that is not needed.
func list(folder string, needed func(name string) bool) (found []fs.DirEntry, failure error) {
	entries, failure := os.ReadDir(folder)
	if errors.Is(failure, fs.ErrNotExist) {
		return nil, CheckNotAway(folder)
	}
	for _, entry := range entries {
		if entry.Name() == "lost+found" { // a disk's own, which only root may read
			continue
		}
		// A hidden link is none of chit's. Some editors lock a file with one that leads nowhere.
		if entry.Type()&fs.ModeSymlink == 0 || entry.Name()[0] == '.' {
			found = append(found, entry)
			continue
		}
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = CheckNotAway(path)
		} else if err == nil {
			found = append(found, fs.FileInfoToDirEntry(info))
		}
		if needed(entry.Name()) {
			failure = errors.Join(failure, err)
		}
	}
	return found, failure
}

// ErrAway means that a part of a home is behind a link whose disk is missing, and so must not be taken for empty.
var ErrAway = errors.New("is a link that leads nowhere; mount its disk or, if that is gone for good, remove the link")

// CheckNotAway looks for such a link at a path or above it.
func CheckNotAway(path string) error {
	for !Exists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s %w", path, ErrAway)
	}
	return nil
}

// Follow gives the plain file that a path links to, or else the path. Replacing the link would leave the old content behind.
func Follow(path string) string {
	if _, err := os.Readlink(path); err != nil {
		return path
	}
	target, _ := filepath.EvalSymlinks(path)
	if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() {
		return path
	}
	return target
}

// CheckMovable fails unless the named parts of the home can be renamed into RetiredDir with all that they hold.
// A move that cannot be made would leave a journal that no one can finish.
func (d Dir) CheckMovable(names ...string) error {
	err := d.checkInPlace(d.Path(RetiredDir))
	for _, name := range names {
		walkErr := filepath.WalkDir(d.Path(name), func(path string, entry fs.DirEntry, _ error) error {
			if entry == nil || entry.Type().IsRegular() || entry.Name()[0] == '.' {
				return nil
			}
			return d.checkInPlace(path)
		})
		err = errors.Join(err, walkErr)
	}
	return err
}

// checkInPlace refuses a link, and a folder on which a disk is mounted.
func (d Dir) checkInPlace(path string) error {
	if err := CheckNotAway(path); err != nil {
		return err
	}
	_, notLink := os.Readlink(path)
	if notLink == nil || disk.CrossesMounts(string(d), path) {
		return fmt.Errorf("%s is linked or mounted from elsewhere, and files have to move; "+
			"put it back in the home first, or keep the whole home on that disk", path)
	}
	return nil
}
