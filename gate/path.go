package gate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/chit/chit/governance/policy"
)

const separator = string(filepath.Separator)

// allowedPath gives the item of a guard that allows a path, or nothing. No
// guard allows chit's own home, or the program that the gate runs in.
func allowedPath(g *policy.PathGuard, path, dir, home string) (item string) {
	path, ok := absolute(path, dir)
	if !ok {
		return ""
	}
	from := newBaseDirs(dir)
	denied, ok := from.denied(g, home)
	if !ok {
		return ""
	}
	// The kernel follows a link before it applies "..", and many tools do the
	// reverse, so both readings must pass.
	for _, reading := range slices.Compact([]string{filepath.Clean(path), path}) {
		real, err := resolve("", reading)
		if err != nil || isThisProgram(real) || denied(real) || denied(filepath.Clean(reading)) {
			return ""
		}
		i := slices.IndexFunc(g.Allow, func(allow string) bool { return from.allows(allow, real) })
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

// baseDirs are the folders from which a policy's paths start, resolved. One that is unknown is empty.
type baseDirs struct{ caller, user string }

func newBaseDirs(dir string) (b baseDirs) {
	if filepath.IsAbs(dir) {
		b.caller, _ = resolve("", dir)
	}
	if user, _ := os.UserHomeDir(); filepath.IsAbs(user) {
		b.user, _ = resolve("", user)
	}
	return b
}

func isRelative(item string) bool { return !filepath.IsAbs(item) && item[0] != '~' }

// expand resolves a path of the policy's: ~ is the user's folder, and a relative one starts at the caller's.
func (b baseDirs) expand(item string) (string, bool) {
	from := b.caller
	if rest, ok := strings.CutPrefix(item, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		from, item = b.user, "."+rest
	}
	if _, ok := absolute(item, from); !ok {
		return "", false
	}
	real, err := resolve(from, item)
	return real, err == nil
}

// allows reports whether an allow item covers a resolved path. A caller that
// happens to start in the user's folder does not get the shell's start-up files with it.
func (b baseDirs) allows(item, path string) bool {
	if item == "*" {
		return true
	}
	root, ok := b.expand(item)
	tooWide := isRelative(item) && b.user != "" && within(b.user, root, true)
	return ok && !tooWide && within(path, root, runtime.GOOS == "windows")
}

// denied gives a test for the paths that a guard refuses. It ignores letter case and
// Unicode form, as some file systems do. A relative item, such as .git/hooks, is denied in every folder.
func (b baseDirs) denied(g *policy.PathGuard, home string) (test func(path string) bool, ok bool) {
	home, err := filepath.Abs(home)
	if err != nil {
		return nil, false
	}
	home, ok = b.expand(home)
	if !ok || slices.Contains(g.Deny, "*") {
		return nil, false
	}
	var names, nearby []string
	fixed := []string{home} // which a recursive tool may not enclose either
	add := func(list *[]string, item string) {
		if root, ok := b.expand(item); ok {
			*list = append(*list, root)
		}
	}
	for _, item := range g.Deny {
		if !isRelative(item) {
			add(&fixed, item)
			continue
		}
		names = append(names, fold(separator+filepath.Clean(item)+separator))
		add(&nearby, item)
		if item[0] == '.' && filepath.IsLocal(item) && filepath.Clean(item) != "." { // the user's own .ssh may be a link
			add(&fixed, "~/"+item)
		}
	}
	return func(path string) bool {
		lower := fold(path + separator)
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(lower, name) }) ||
			slices.ContainsFunc(nearby, func(root string) bool { return within(path, root, true) }) ||
			slices.ContainsFunc(fixed, func(root string) bool {
				return within(path, root, true) || g.Recursive && within(root, path, true)
			})
	}, true
}

// fold spells alike the names that macOS or Windows takes for one file.
func fold(path string) string { return strings.ToLower(norm.NFC.String(path)) }

func within(path, root string, anyCase bool) bool {
	if anyCase {
		path, root = fold(path), fold(root)
	}
	return strings.HasPrefix(path+separator, strings.TrimSuffix(root, separator)+separator)
}

// resolve follows a path as the kernel would, a relative one from the resolved
// folder real. Unlike filepath.EvalSymlinks it goes on where a name does not
// exist yet, since a tool may create it, even through a link that dangles.
func resolve(real, path string) (string, error) {
	if filepath.IsAbs(path) {
		real = filepath.VolumeName(path) + separator
		path = path[len(real)-1:]
	}
	names := strings.Split(filepath.FromSlash(path), separator)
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
		if filepath.IsAbs(target) {
			real = filepath.VolumeName(target) + separator
			target = target[len(real)-1:]
		}
		names = append(strings.Split(filepath.FromSlash(target), separator), names...)
	}
	return real, nil
}
