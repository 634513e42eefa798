package chit

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
)

// The names of a home's parts that a verifier needs to know.
const (
	retiredFolder  = "retired"
	payloadsFolder = "payloads"
	policyFile     = "policy.json"
)

// evidenceParts are the parts of a home that may hold artifacts.
var evidenceParts = []string{logFolder, retiredFolder, "signer", "buzz", "motebit.md", "agent.md"}

var (
	errNotFollowed = errors.New("this part of the home is a link that was not followed, so nothing in it was checked")
	errLinkedAway  = errors.New("this part of the home is a link that leads nowhere")
	errNoLog       = errors.New("the home's log is not here")
)

// A homePart is a path within a home, with slashes. It is empty outside any.
type homePart string

const wholeHome homePart = "."

// partOf gives the part that a folder is. No home is looked for within another's evidence, where links could then form a loop.
func partOf(part homePart, entries []fs.DirEntry) homePart {
	isHome := has(entries, logfile.MarkFile) || has(entries, policyFile) && has(entries, logfile.AgentCertFile)
	if isHome && !part.holdsEvidence() {
		return wholeHome
	}
	return part
}

func has(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
}

func (p homePart) join(name string) homePart {
	if p == "" {
		return ""
	}
	return homePart(path.Join(string(p), name))
}

func (p homePart) is(pattern string) bool {
	matches, _ := path.Match(pattern, string(p)) // only a pattern can be wrong
	return matches
}

func (p homePart) holdsEvidence() bool {
	names := strings.Split(string(p), "/")
	retiredPayloads := names[0] == retiredFolder && len(names) > 2 && names[2] == payloadsFolder
	return slices.Contains(evidenceParts, names[0]) && !retiredPayloads
}

// isOwnRecord recognises the unsigned JSON that a home keeps for its own use. No receipt.json can hide among it.
func (p homePart) isOwnRecord() bool {
	if path.Ext(string(p)) != "" {
		return p == "publish.json" || p.is("signer/payments/"+strings.Repeat("[0-9a-f]", 32)+".json")
	}
	return slices.ContainsFunc([]string{"console/invitations/*", "signer/origin", "signer/session", "tokens-1/*"}, p.is)
}

// listLinked follows a home's link only to its logs, and only if they are what lies there, since the home may be a stranger's.
// It reports any other link, or the home would verify without that part.
func (w *walker) listLinked(link string, part homePart, list []listed) []listed {
	entries, err := w.tree.ReadDir(link)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = errLinkedAway
	case err != nil:
	case part.is(logFolder) || part.is(retiredFolder+"/*/"+logFolder):
		if !w.isLog(link, entries) {
			err = errNoLog
		}
	case part.is(retiredFolder) && w.holdsRetiredLogs(link, entries):
	case part.is(retiredFolder+"/*") && isRetiredLog(entries):
	default:
		err = errNotFollowed
	}
	if err != nil {
		return append(list, listed{path: link, err: err})
	}
	return w.listPart(link, part, list)
}

func (w *walker) isLog(dir string, entries []fs.DirEntry) bool {
	return check.TypeLog.Kind().Folder(w.tree.Folder(dir).FS, entries)
}

// isRetiredLog recognises the folder in which a home keeps what it replaced. A repair may have found only part of a log to put there.
func isRetiredLog(entries []fs.DirEntry) bool {
	return has(entries, logfile.MarkFile) || has(entries, logfile.AgentCertFile) || len(entries) == 1 && has(entries, payloadsFolder)
}

// holdsRetiredLogs reports whether a folder has some, and no other folder.
func (w *walker) holdsRetiredLogs(dir string, entries []fs.DirEntry) (some bool) {
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			continue
		}
		inner, err := w.tree.ReadDir(w.tree.Join(dir, entry.Name()))
		if err != nil || !isRetiredLog(inner) {
			return false
		}
		some = true
	}
	return some
}

// listLostLog reports a home whose log is missing or empty, as on a disk that is not mounted. A linked one is left to listLinked.
func (w *walker) listLostLog(home string, entries []fs.DirEntry, list []listed) []listed {
	linked := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == logFolder && isLink(e) })
	if linked || !has(entries, policyFile) {
		return list
	}
	log := w.tree.Join(home, logFolder)
	inner, err := w.tree.ReadDir(log)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !w.isLog(log, inner) {
		return append(list, listed{path: log, err: errNoLog})
	}
	return list
}

func isLink(entry fs.DirEntry) bool { return entry.Type()&fs.ModeSymlink != 0 }
