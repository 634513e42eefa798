package gate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/chit/chit/governance"
)

const separator = string(filepath.Separator)

// allowedPath gives the item of a guard that admits a path, or nothing. No
// guard admits chit's own home, or the program that the gate runs in.
func allowedPath(g *governance.PathGuard, path, dir, home string) (item string) {
	path, ok := absolute(path, dir)
	if !ok {
		return ""
	}
	// The kernel follows a link before it applies "..", and many tools do the
	// reverse, so both readings must pass.
	for _, reading := range slices.Compact([]string{filepath.Clean(path), path}) {
		real, err := resolve(reading)
		if err != nil || isThisProgram(real) || slices.ContainsFunc(slices.Compact([]string{real, filepath.Clean(reading)}), func(path string) bool {
			return forbidden(g, path, dir, home)
		}) {
			return ""
		}
		i := slices.IndexFunc(g.Allow, func(allow string) bool {
			if allow == "*" {
				return true
			}
			root, ok := place(allow, dir)
			return ok && within(real, root, runtime.GOOS == "windows")
		})
		if i < 0 {
			return ""
		}
		item = g.Allow[i]
	}
	return item
}

// isThisProgram matters to a hook, which starts afresh for each call and so could be replaced.
func isThisProgram(path string) bool {
	self, _ := os.Executable()
	a, _ := os.Stat(self)
	b, _ := os.Stat(path)
	return os.SameFile(a, b)
}

// absolute joins without cleaning. It refuses what a tool might expand or
// read in a way of its own: ~, a URL, and on Windows a stream or a device.
func absolute(path, dir string) (string, bool) {
	odd := runtime.GOOS == "windows" && (strings.Contains(path[len(filepath.VolumeName(path)):], ":") ||
		strings.HasPrefix(filepath.FromSlash(path), `\\?\`) || strings.HasPrefix(filepath.FromSlash(path), `\\.\`) ||
		!filepath.IsAbs(path) && (os.IsPathSeparator(path[0]) || filepath.VolumeName(path) != ""))
	switch {
	case odd || len(path) > 4096 || strings.TrimSpace(path) != path:
		return "", false
	case filepath.IsAbs(path):
		return path, true
	}
	return dir + separator + path, filepath.IsAbs(dir) && !strings.ContainsAny(path[:1], "~$%") && !strings.Contains(path, "://")
}

// place resolves a path of the policy's: ~ is the user's folder, and a relative one starts at dir.
func place(item, dir string) (string, bool) {
	if rest, ok := strings.CutPrefix(item, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		user, err := os.UserHomeDir()
		if item = user + rest; err != nil {
			return "", false
		}
	}
	path, ok := absolute(item, dir)
	if !ok {
		return "", false
	}
	real, err := resolve(path)
	return real, err == nil
}

// forbidden ignores letter case, as some file systems do. A relative deny
// item, such as .git/hooks, is denied in every folder.
func forbidden(g *governance.PathGuard, path, dir, home string) bool {
	if absHome, err := filepath.Abs(home); err == nil {
		home = absHome
	}
	for _, item := range append([]string{home}, g.Deny...) {
		relative := !filepath.IsAbs(item) && item[0] != '~'
		if item == "*" || relative && strings.Contains(strings.ToLower(path+separator), strings.ToLower(separator+filepath.Clean(item)+separator)) {
			return true
		}
		root, ok := place(item, dir)
		if !ok && item == home || ok && (within(path, root, true) || g.Recursive && !relative && within(root, path, true)) {
			return true
		}
	}
	return false
}

func within(path, root string, anyCase bool) bool {
	if anyCase {
		path, root = strings.ToLower(path), strings.ToLower(root)
	}
	return strings.HasPrefix(path+separator, strings.TrimSuffix(root, separator)+separator)
}

// resolve follows an absolute path as the kernel would. Unlike
// filepath.EvalSymlinks it goes on where a name does not exist yet, since a
// tool may create it, even through a link that dangles.
func resolve(path string) (string, error) {
	real := filepath.VolumeName(path) + separator
	names := strings.Split(filepath.FromSlash(path[len(real)-1:]), separator)
	for links := 0; len(names) > 0; {
		next := filepath.Join(real, names[0])
		names = names[1:]
		info, err := os.Lstat(next)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err != nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
			real = next
			continue
		}
		target, err := os.Readlink(next)
		// What /proc's links lead to depends on which process follows them.
		if links++; err != nil || links > 40 || strings.HasPrefix(next, "/proc/") {
			return "", errors.New("a link cannot be followed")
		}
		if filepath.IsAbs(target) {
			real = filepath.VolumeName(target) + separator
			target = target[len(real)-1:]
		}
		names = append(strings.Split(filepath.FromSlash(target), separator), names...)
	}
	return real, nil
}
