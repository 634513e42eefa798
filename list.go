package chit

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
)

// A listed is a file in a folder, or a folder within it that is one artifact.
type listed struct {
	path string
	kind *check.Kind // of such a folder
	err  error
}

// list gathers a folder's tree in order of name. It follows links to files,
// not links to folders, which could form a loop, except for a home's to its logs.
func (w *walker) list(dir string, list []listed) []listed { return w.listPart(dir, "", list) }

func (w *walker) listPart(dir string, part homePart, list []listed) []listed {
	entries, err := w.tree.ReadDir(dir)
	if err != nil {
		return append(list, listed{path: dir, err: err})
	}
	part = partOf(part, entries)
	if part == wholeHome {
		list = w.listLostLog(dir, entries, list)
	}
	if kind := folderKind(w.tree.Folder(dir).FS, entries); kind != nil {
		list = append(list, listed{path: dir, kind: kind})
		entries = notOwned(kind, entries)
	}
	archive, _ := w.tree.find(dir)
	for _, entry := range entries {
		name := entry.Name()
		path := w.tree.Join(dir, name)
		switch {
		case entry.IsDir() && name != ".git" && name != "__MACOSX":
			list = w.listPart(path, part.join(name), list)
		case archive != nil && !entry.IsDir() && !entry.Type().IsRegular():
			// Whoever unpacks it may well get a file there, so it cannot be passed over.
			list = append(list, listed{path: path, err: errNotPlain})
		case w.isFile(path, entry) && !isScratch(name) && !part.join(name).isOwnRecord():
			list = w.listFile(path, list)
		case isLink(entry) && name[0] != '.' && part.join(name).holdsEvidence():
			list = w.listLinked(path, part.join(name), list)
		default:
			w.skipped.Add(1)
		}
	}
	return list
}

// isScratch recognises the files in which macOS keeps attributes, and those that a busy home is still writing.
func isScratch(name string) bool {
	unfinished, _ := filepath.Match(logfile.TempPattern, name) // only a pattern can be wrong
	return unfinished || strings.HasPrefix(name, "._")
}

// listFile adds a file, or what it holds if it is an archive. Files with JSON's names are many, and are spared the look.
func (w *walker) listFile(path string, list []listed) []listed {
	if hasJSONName(path) {
		return append(list, listed{path: path})
	}
	m, err := w.tree.mountFile(path)
	if m != nil && m.folder != nil {
		return w.list(path, list)
	}
	return append(list, listed{path: path, err: err})
}

func folderKind(dir fs.FS, entries []fs.DirEntry) *check.Kind {
	table := kinds()
	for i := range table {
		if k := &table[i]; k.Folder != nil && k.Folder(dir, entries) {
			return k
		}
	}
	return nil
}

// notOwned gives the entries of a folder that are no part of the artifact in it.
func notOwned(kind *check.Kind, entries []fs.DirEntry) []fs.DirEntry {
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return kind.Owns == nil || !e.IsDir() && kind.Owns(e.Name()) })
}

// isFile counts a broken link with a JSON name too, so that it is reported.
func (w *walker) isFile(path string, entry fs.DirEntry) bool {
	if !isLink(entry) {
		return entry.Type().IsRegular()
	}
	if w.tree.mounts[path] != nil {
		return true
	}
	info, err := w.tree.Stat(path)
	if err != nil {
		return hasJSONName(path)
	}
	return info.Mode().IsRegular()
}
