//go:build unix

package homedir

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/chit/chit/internal/disk"
)

// checkUser keeps root out of another user's home, since that user could not read the files that it wrote.
// It goes by the lock's file, as a container's root may well keep its home in another's folder.
func (d Dir) checkUser() error {
	if os.Geteuid() != 0 {
		return nil
	}
	user := ownerOf(os.Stat(d.Path(lockFile)))
	if user == 0 {
		return nil
	}
	// Some disks give every file to one user, whoever makes it.
	if probe, err := disk.CreateTemp(string(d), ".user.*.tmp"); err == nil {
		made := ownerOf(probe.Stat())
		_, _ = probe.Close(), disk.Remove(probe.Name())
		if made == user {
			return nil
		}
	}
	return fmt.Errorf("%s belongs to another user, who could not read what root wrote there; run this under `sudo -u '#%d'`", d, user)
}

// ownerOf is 0 if it cannot be told.
func ownerOf(info fs.FileInfo, err error) uint32 {
	if err != nil {
		return 0
	}
	return info.Sys().(*syscall.Stat_t).Uid
}
