package paths

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// A List holds denied paths. A relative item, such as .git/hooks, is denied in every folder, and each covers all below it.
type List struct {
	all     bool
	items   []string
	names   map[string][][]string // relative items as folded names, by the first of them
	globs   []string
	byName  []string // globs for one name, in any folder
	gitHead bool
	cached  atomic.Pointer[roots]
}

// globChars make an item a glob, where globs are read at all.
const globChars = "*?[{"

// NewList prepares items. With globs, an item that could be one counts both as a glob and as it is spelt.
func NewList(items []string, globs bool) *List {
	l := &List{names: map[string][][]string{}, all: slices.Contains(items, "*"), gitHead: slices.Contains(items, ".git")}
	for _, item := range items {
		item = ExpandHome(item)
		if strings.Contains(item, "$") {
			l.add(os.ExpandEnv(item))
		}
		if globs && strings.ContainsAny(item, globChars) {
			l.addGlob(item)
		}
		if !strings.Contains(item, "*") {
			l.add(item)
		}
	}
	return l
}

// ExpandHome spells the user's folder as ~, where an item starts with a variable for it.
func ExpandHome(item string) string {
	for _, spelling := range []string{"$HOME", "${HOME}", "%USERPROFILE%"} {
		if rest, ok := strings.CutPrefix(item, spelling); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
			return "~" + rest
		}
	}
	return item
}

func (l *List) add(item string) {
	if item == "" {
		return
	}
	l.items = append(l.items, item)
	if !isRelative(item) {
		return
	}
	names := strings.Split(strings.TrimSuffix(fold(filepath.Clean(item)), "/"), "/")
	for _, key := range []string{names[0], shortStem(names[0])} {
		l.names[key] = append(l.names[key], names)
	}
}

func (l *List) addGlob(item string) {
	glob := strings.TrimSuffix(fold(strings.TrimPrefix(item, "./")), "/")
	name := strings.TrimSuffix(strings.TrimPrefix(glob, "**/"), "/**")
	switch {
	case !strings.Contains(name, "/"):
		l.byName = append(l.byName, name)
	case isRelative(item):
		l.globs = append(l.globs, "**/"+glob)
	default:
		l.globs = append(l.globs, glob)
	}
}

func isRelative(item string) bool { return !filepath.IsAbs(item) && item[0] != '~' }

// shortStem gives how Windows would start a short name for a file: ssh~ for .ssh.
func shortStem(name string) string {
	stem := strings.TrimLeft(name, ".")
	if dot := strings.LastIndexByte(stem, '.'); dot > 0 {
		stem = strings.ReplaceAll(stem[:dot], ".", "")
	}
	return stem[:min(len(stem), 6)] + "~"
}

// nameKey cuts a short name, such as ssh~1, down to its stem.
func nameKey(name string) string {
	tilde := strings.IndexByte(name, '~')
	if tilde < 1 || tilde > 6 || tilde+1 == len(name) || name[tilde+1] < '1' || name[tilde+1] > '9' {
		return name
	}
	return name[:tilde+1]
}

func sameName(have, want string) bool { return have == want || nameKey(have) == shortStem(want) }

// Names reports whether a path is denied by its spelling alone, wherever it starts.
func (l *List) Names(path string) bool { return l.matches(fold(filepath.Clean(path))) }

func (l *List) matches(folded string) bool {
	var room [24]string
	names := slices.AppendSeq(room[:0], strings.SplitSeq(strings.Trim(folded, "/"), "/"))
	for i, name := range names {
		for _, item := range l.names[nameKey(name)] {
			if len(item) <= len(names)-i && slices.EqualFunc(names[i:i+len(item)], item, sameName) {
				return true
			}
		}
		for _, glob := range l.byName {
			if mayMatch(glob, name) && doublestar.MatchUnvalidated(glob, name) {
				return true
			}
		}
	}
	// Git takes any folder with a file HEAD for a repository, and runs what its config says.
	return l.all || l.gitHead && names[len(names)-1] == "head"
}

// leadsTo reports whether a path ends with the first names of an item, as .vscode does for .vscode/tasks.json.
func (l *List) leadsTo(folded string) bool {
	names := strings.Split(strings.Trim(folded, "/"), "/")
	for i, name := range names {
		rest := names[i:]
		for _, item := range l.names[nameKey(name)] {
			if len(item) > len(rest) && slices.EqualFunc(rest, item[:len(rest)], sameName) {
				return true
			}
		}
	}
	return false
}

// mayMatch saves most of the cost of a glob, by its first and last letters.
func mayMatch(glob, name string) bool {
	if glob == "" || name == "" {
		return false
	}
	first, last := glob[0], glob[len(glob)-1]
	anyFirst := first == '*' || first == '?' || first == '[' || first == '{' || first == '\\'
	anyLast := last == '*' || last == '?' || last == ']' || last == '}'
	return (anyFirst || first == name[0]) && (anyLast || last == name[len(name)-1])
}

// roots are where a list's items lead on the disk, folded.
type roots struct {
	base   baseDirs
	stamps [2]time.Time // when the two folders last changed
	made   time.Time
	fixed  []string // which a recursive tool may not enclose either
	nearby []string
	globs  []string
}

// A link that is made deeper than the top of the project or the user's folder is noticed within rootsLife.
const (
	rootsLife = time.Second
	clockTick = 20 * time.Millisecond // a folder that changed so lately may change again under the same date
)

// rootsAt follows the items' links, since the user's own .ssh may be one.
func (l *List) rootsAt(d *Disk) *roots {
	now, stamps := time.Now(), d.folderStamps()
	if r := l.cached.Load(); r != nil && r.base == d.base && r.stamps == stamps && now.Sub(r.made) < rootsLife {
		return r
	}
	r := &roots{base: d.base, stamps: stamps, made: now}
	add := func(list *[]string, item string) {
		if root, ok := d.expand(item); ok {
			*list = append(*list, fold(root))
		}
	}
	for _, item := range l.items {
		if !isRelative(item) {
			add(&r.fixed, item)
			continue
		}
		// Where no link leads elsewhere, the item's name covers it.
		if root, ok := d.expand(item); ok && !l.matches(fold(root)) {
			r.nearby = append(r.nearby, fold(root))
		}
		if item[0] == '.' && filepath.IsLocal(item) && filepath.Clean(item) != "." {
			add(&r.fixed, "~/"+item)
		}
	}
	for _, glob := range l.globs {
		r.globs = append(r.globs, glob)
		start, rest := doublestar.SplitPattern(glob)
		if root, ok := d.expand(start); ok && !isRelative(start) {
			r.globs = append(r.globs, quoteGlob(fold(root))+rest)
		}
	}
	if now.Sub(stamps[0]) > clockTick && now.Sub(stamps[1]) > clockTick {
		l.cached.Store(r)
	}
	return r
}

func quoteGlob(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace(text)
}

func (r *roots) cover(folded string) bool {
	under := func(root string) bool { return strings.HasPrefix(folded, root) }
	return slices.ContainsFunc(r.fixed, under) || slices.ContainsFunc(r.nearby, under) ||
		slices.ContainsFunc(r.globs, func(glob string) bool { return matchesOrHolds(glob, strings.TrimSuffix(folded, "/")) })
}

// matchesOrHolds reports whether a glob matches a path or a folder above it.
func matchesOrHolds(glob, path string) bool {
	return doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path)
}

// CheckItem says what is wrong with an item of a list that takes globs, or nothing.
func CheckItem(item string) string {
	item = ExpandHome(item)
	switch {
	case item == "":
		return "is empty"
	case item[0] == '$' || item[0] == '%' || strings.Contains(item, "${"):
		return "holds a variable, which is not expanded; write ~ for your own folder, or the whole path"
	case item[0] == '~' && len(item) > 1 && !os.IsPathSeparator(item[1]):
		return "names another user's folder; write the whole path"
	case item[0] == '!':
		return "starts with !, but a list has no exceptions"
	case strings.Contains(item, "*") && !doublestar.ValidatePattern(filepath.ToSlash(item)):
		return "is not a glob: a bracket or brace is not closed"
	}
	return ""
}
