// Package paths decides whether a path is among those that a policy allows or denies, following links as the kernel would.
package paths

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const separator = string(filepath.Separator)

// absolute joins without cleaning. It refuses what a tool might expand or
// read in a way of its own: ~, a URL, and on Windows a stream or a device.
func absolute(path, dir string) (string, bool) {
	special := runtime.GOOS == "windows" && (strings.Contains(path[len(filepath.VolumeName(path)):], ":") ||
		strings.HasPrefix(filepath.FromSlash(path), `\\?\`) || strings.HasPrefix(filepath.FromSlash(path), `\\.\`) ||
		!filepath.IsAbs(path) && (os.IsPathSeparator(path[0]) || filepath.VolumeName(path) != ""))
	switch {
	case special || len(path) > 4096 || strings.TrimSpace(path) != path:
		return "", false
	case filepath.IsAbs(path):
		return path, true
	}
	return dir + separator + path, filepath.IsAbs(dir) && !strings.ContainsAny(path[:1], "~$%") && !strings.Contains(path, "://")
}

// resolve follows a path as the kernel would, a relative one from the resolved
// folder real. Unlike filepath.EvalSymlinks it goes on where a name does not
// exist yet, since a tool may create it, even through a link that dangles.
func resolve(real, path string) (string, error) {
	real, names := startOf(real, path)
	for links := 0; len(names) > 0; {
		next := filepath.Join(real, names[0])
		names = names[1:]
		if next == real {
			continue
		}
		info, err := os.Lstat(next)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err != nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
			real = next
			continue
		}
		target, err := os.Readlink(next)
		links++
		// What /proc's links lead to depends on which process follows them.
		if err != nil || links > 40 || strings.HasPrefix(next, "/proc/") {
			return "", errors.New("a link cannot be followed")
		}
		var linked []string
		real, linked = startOf(real, target)
		names = append(linked, names...)
	}
	return longNames(real), nil
}

// startOf gives the folder at which a path starts, which for a relative one is from, and the names that follow.
func startOf(from, path string) (start string, names []string) {
	if filepath.IsAbs(path) {
		from = filepath.VolumeName(path) + separator
		path = path[len(from)-1:]
	}
	return from, strings.Split(filepath.FromSlash(path), separator)
}

// longNames undoes Windows' short names, such as PROGRA~1, in the part of a path that exists.
func longNames(path string) string {
	if runtime.GOOS != "windows" || !strings.Contains(path, "~") {
		return path
	}
	if long, err := filepath.EvalSymlinks(path); err == nil {
		return long
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(longNames(parent), filepath.Base(path))
	}
	return path
}

// fold spells alike the paths that macOS or Windows takes for one file. It gives slashes, and ends in one.
func fold(path string) string {
	if strings.ContainsFunc(path, func(r rune) bool { return r >= utf8.RuneSelf }) {
		path = strings.Map(dropInvisible, norm.NFC.String(cases.Fold().String(norm.NFD.String(path))))
	}
	path = strings.TrimSuffix(strings.ToLower(filepath.ToSlash(path)), "/") + "/"
	if strings.Contains(path, "./") || strings.Contains(path, " /") || strings.Contains(path, "::$") {
		names := strings.Split(path, "/")
		for i, name := range names {
			name, _, _ = strings.Cut(name, "::$") // a file's own stream
			if trimmed := strings.TrimRight(name, ". "); trimmed != "" {
				names[i] = trimmed
			}
		}
		path = strings.Join(names, "/")
	}
	const dataVolume = "/system/volumes/data" // macOS shows the same files at the root
	if strings.HasPrefix(path, dataVolume+"/") {
		return path[len(dataVolume):]
	}
	return path
}

// dropInvisible removes the characters that HFS+ ignores in names.
func dropInvisible(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

// within compares exactly, except on Windows.
func within(path, root string) bool {
	if runtime.GOOS == "windows" {
		path, root = strings.ToLower(path), strings.ToLower(root)
	}
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(root, separator))
	return ok && (rest == "" || rest[0] == filepath.Separator)
}
