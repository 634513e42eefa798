package paths

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// A Disk is the file system as one call finds it.
type Disk struct {
	base     baseDirs
	own      []string // chit's home and what the adapter protects, folded
	broken   bool     // chit's home cannot be found, so nothing is allowed
	resolved map[string]string
	seen     map[string]fs.FileInfo
	missing  map[string]bool
	roots    map[*List]*roots
	stamps   *[2]time.Time
}

// baseDirs are the folders from which a policy's paths start, resolved. One that is unknown is empty.
type baseDirs struct{ project, user string }

// Open looks at the disk for a project, which is what a policy means by ".". No list
// allows chit's own home, the protected paths, or the program that the gate runs in.
func Open(project, home string, protected []string) *Disk {
	d := &Disk{resolved: map[string]string{}, seen: map[string]fs.FileInfo{}, missing: map[string]bool{}, roots: map[*List]*roots{}}
	user, _ := os.UserHomeDir()
	d.base = baseDirs{project: d.folder(project), user: d.folder(user)}
	home, err := filepath.Abs(home)
	d.broken = err != nil || d.folder(home) == ""
	for _, path := range append([]string{home}, protected...) {
		if filepath.IsAbs(path) {
			d.own = append(d.own, fold(filepath.Clean(path)), fold(cmp.Or(d.folder(path), path)))
		}
	}
	return d
}

// folder resolves an absolute path, looking at each folder above it only once. It gives nothing if it cannot.
func (d *Disk) folder(path string) string {
	if real, ok := d.resolved[path]; ok || !filepath.IsAbs(path) {
		return real
	}
	var real string
	parent, name := filepath.Split(filepath.FromSlash(path))
	parent = strings.TrimSuffix(parent, separator)
	if !filepath.IsAbs(parent) {
		real, _ = resolve("", path)
	} else if from := d.folder(parent); from != "" {
		real = d.step(from, name)
	}
	d.resolved[path] = real
	return real
}

// step resolves one name in a resolved folder, and keeps what it saw.
func (d *Disk) step(from, name string) string {
	next := filepath.Join(from, name)
	if d.missing[from] && name != ".." {
		d.missing[next] = true
		return next
	}
	info, err := os.Lstat(next)
	if err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
		d.seen[next] = info
		return longNames(next)
	}
	if errors.Is(err, fs.ErrNotExist) {
		d.missing[next] = true
		return next
	}
	real, _ := resolve(from, name)
	return real
}

func (d *Disk) stat(real string) fs.FileInfo {
	if d.seen[real] == nil && !d.missing[real] {
		d.seen[real], _ = os.Stat(real)
	}
	return d.seen[real]
}

func (d *Disk) folderStamps() [2]time.Time {
	if d.stamps == nil {
		d.stamps = new([2]time.Time)
		for i, dir := range []string{d.base.project, d.base.user} {
			if info := d.stat(dir); info != nil {
				d.stamps[i] = info.ModTime()
			}
		}
	}
	return *d.stamps
}

// expand resolves a path of the policy's: ~ is the user's folder, and a relative one starts at the project.
func (d *Disk) expand(item string) (string, bool) {
	if item == "." {
		return d.base.project, d.base.project != ""
	}
	from := d.base.project
	if rest, ok := strings.CutPrefix(item, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		from, item = d.base.user, "."+rest
	}
	path, ok := absolute(item, from)
	if !ok {
		return "", false
	}
	real := d.folder(path)
	return real, real != ""
}

// A Path is what a name may lead to.
type Path struct {
	reals  []string
	folded []string // those, and its own spelling
}

// Find follows a name, a relative one from dir. It fails for one that cannot be followed, or that a tool might expand.
func (d *Disk) Find(name, dir string) (p Path, ok bool) {
	path, ok := absolute(name, dir)
	if !ok || d.broken {
		return p, false
	}
	// The kernel follows a link before it applies "..", and many tools do the
	// reverse, so both readings must pass.
	readings := []string{filepath.Clean(path)}
	p.folded = append(p.folded, fold(readings[0]))
	if strings.Contains(path, "..") {
		readings = append(readings, path)
	}
	for _, reading := range readings {
		real := d.folder(reading)
		if real == "" {
			return p, false
		}
		p.reals = append(p.reals, real)
		if real != readings[0] {
			p.folded = append(p.folded, fold(real))
		}
	}
	return p, true
}

func (d *Disk) rootsOf(l *List) *roots {
	if d.roots[l] == nil {
		d.roots[l] = l.rootsAt(d)
	}
	return d.roots[l]
}

// Denies reports whether a path is on a list, or is chit's own.
func (d *Disk) Denies(l *List, p Path) bool {
	return slices.ContainsFunc(p.folded, func(folded string) bool { return d.denies(l, folded) })
}

func (d *Disk) denies(l *List, folded string) bool {
	return slices.ContainsFunc(d.own, func(root string) bool { return strings.HasPrefix(folded, root) }) ||
		l.matches(folded) || d.rootsOf(l).cover(folded)
}

var thisProgram = sync.OnceValue(func() string {
	self, _ := os.Executable()
	return self
})

// IsProgram reports whether a path is the running program. A hook starts afresh for each call, and so could be replaced.
func (p Path) IsProgram() bool {
	self, _ := os.Stat(thisProgram())
	return slices.ContainsFunc(p.reals, func(real string) bool {
		info, _ := os.Stat(real)
		return os.SameFile(self, info)
	})
}

// Encloses reports whether a folder holds chit's home, or a denied path whose place is fixed, such as ~/.ssh.
func (d *Disk) Encloses(l *List, p Path) bool {
	return p.encloses(d.own[:2]) || p.encloses(d.rootsOf(l).fixed)
}

// MayHold reports whether a list names something below a path, be it there yet or not.
func (d *Disk) MayHold(l *List, p Path) bool {
	return d.Encloses(l, p) || slices.ContainsFunc(p.folded, l.leadsTo)
}

// EnclosesHome reports whether a folder holds chit's home.
func (d *Disk) EnclosesHome(p Path) bool { return p.encloses(d.own[:2]) }

func (p Path) encloses(roots []string) bool {
	return slices.ContainsFunc(p.folded, func(folded string) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(root, folded) })
	})
}

// InProject reports whether a path is in the project, and that is not so wide as the user's folder.
func (d *Disk) InProject(p Path) bool { return d.Allowing([]string{"."}, p, false) != "" }

// Allowing gives the item that allows a path, or nothing.
func (d *Disk) Allowing(items []string, p Path, globs bool) (item string) {
	for _, real := range p.reals {
		i := slices.IndexFunc(items, func(item string) bool { return d.allows(item, real, globs) })
		if i < 0 {
			return ""
		}
		item = items[i]
	}
	return item
}

// allows does not give a caller that happens to start in the user's folder the shell's start-up files with it.
func (d *Disk) allows(item, real string, globs bool) bool {
	if item == "*" {
		return true
	}
	start, glob := item, ""
	if globs && strings.Contains(item, "*") {
		start, glob = doublestar.SplitPattern(filepath.ToSlash(item))
	}
	root, ok := d.expand(start)
	tooWide := isRelative(start) && d.base.user != "" && strings.HasPrefix(fold(d.base.user), fold(root))
	if !ok || tooWide || !within(real, root) {
		return false
	}
	return glob == "" || matchesOrHolds(glob, strings.TrimPrefix(filepath.ToSlash(real[len(root):]), "/"))
}

// Exists reports whether there is anything at a path.
func (d *Disk) Exists(p Path) bool { return d.stat(p.reals[len(p.reals)-1]) != nil }

// maxEntries bounds the look below a folder.
const maxEntries = 20_000

// IsClean reports whether nothing below a path is denied, or is a link to a folder elsewhere.
// With only, which is a glob, files of other names do not count. Too many files to look at are not clean.
func (d *Disk) IsClean(l *List, p Path, only string) bool {
	errUnclean, entries := errors.New("unclean"), 0
	root := p.reals[len(p.reals)-1]
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || entries > maxEntries:
			return errUnclean
		}
		if matched, _ := filepath.Match(only, entry.Name()); only != "" && !matched {
			return nil
		}
		if d.denies(l, fold(path)) {
			return errUnclean
		}
		if entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
			return nil
		}
		target, err := resolve("", path)
		info, _ := os.Stat(target)
		if err != nil || d.denies(l, fold(target)) || !within(target, root) && info != nil && !info.Mode().IsRegular() {
			return errUnclean
		}
		return nil
	})
	return err == nil
}
