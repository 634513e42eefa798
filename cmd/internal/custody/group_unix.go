//go:build unix

package custody

import (
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// inOwnGroup reports whether a file has a group of this process's, and either cannot be changed even by its
// owner or belongs to someone else. The user's own file of mode 640 is more likely a slip of the umask.
func inOwnGroup(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || int(stat.Uid) == os.Geteuid() && info.Mode().Perm()&0o200 != 0 {
		return false
	}
	groups, _ := os.Getgroups()
	return int(stat.Gid) == os.Getegid() || slices.Contains(groups, int(stat.Gid))
}
