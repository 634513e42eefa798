package facts

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/internal/paths"
	"github.com/chit/chit/governance/internal/shell"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
)

// A Site is where one call would run. It settles the facts that need a disk:
// those of path guards, of the policy's files, and of command lines.
type Site struct {
	Policy  *governance.SealedPolicy
	Dir     string   // where relative paths start; without it they are refused
	Project string   // what the policy means by "."; Dir if empty
	Home    string   // chit's own, which nothing allows
	Protect []string // nor these
	// Remote means that the call would run on another machine. Then paths are refused and no command is lowered.
	Remote bool
	// Unscreened means that the result will not pass through [Site.Screen], so no search may reach a denied file.
	Unscreened bool

	opened *paths.Disk
}

func (s *Site) disk() *paths.Disk {
	if s.opened == nil {
		s.opened = paths.Open(cmp.Or(s.Project, s.Dir), s.Home, s.Protect)
	}
	return s.opened
}

// prepared is what is worked out once for a policy, when a call first needs it.
type prepared struct {
	of          *governance.SealedPolicy
	read, write func() *paths.List // what may not be read may not be written either
	commands    func() map[string][]commandRule
}

var lastPrepared atomic.Pointer[prepared]

func prepare(p *governance.SealedPolicy) *prepared {
	if last := lastPrepared.Load(); last != nil && last.of == p {
		return last
	}
	read, write := p.DeniedFiles()
	fresh := &prepared{
		of:       p,
		read:     sync.OnceValue(func() *paths.List { return paths.NewList(read, true) }),
		write:    sync.OnceValue(func() *paths.List { return paths.NewList(slices.Concat(read, write), true) }),
		commands: sync.OnceValue(func() map[string][]commandRule { return indexCommands(p.Commands) }),
	}
	lastPrepared.Store(fresh)
	return fresh
}

// Path gives the item of a guard that allows a path, or nothing. It serves as a Reader's Path.
func (s *Site) Path(g *policy.PathGuard, name string) (item string) {
	if s.Remote || name == "" {
		return ""
	}
	d := s.disk()
	path, ok := d.Find(name, s.Dir)
	if !ok || path.IsProgram() {
		return ""
	}
	for i, list := range s.guardLists(g) {
		// What a search of the project shows of the policy's files is screened, so only the guard's own list stops it.
		enclosed := g.Recursive && (i == 0 || !d.InProject(path)) && d.Encloses(list, path)
		if enclosed || d.Denies(list, path) || g.Recursive && s.escapesScreen(list, name, path) {
			return ""
		}
	}
	return d.Allowing(g.Allow, path, false)
}

// guardLists gives all that a path guard denies, its own list first.
func (s *Site) guardLists(g *policy.PathGuard) []*paths.List {
	lists := []*paths.List{paths.NewList(g.Deny, false), prepare(s.Policy).read()}
	if added := addedToStarter(s.Policy, g); added != nil {
		lists = append(lists, added)
	}
	return lists
}

// Read fills in the facts of a call's files and command line, after a Reader has read its arguments, which are a
// canonical JSON object. It gives what to add to the message of a denial.
func (s *Site) Read(into *governance.Facts, rule *policy.Rule, args []byte, redacted bool) (detail string) {
	older := s.Policy.Version() == 1
	touches := func(part *policy.Rule) bool { return part.Shell != "" || part.Files != nil || part.Paths != nil }
	if into.Fault != "" || !slices.ContainsFunc(rule.Each(), touches) && !older {
		return ""
	}
	if older {
		return s.readOlder(into, rule, args)
	}
	doc := canon.Value(args).Doc()
	for _, part := range rule.Parts {
		if fault, name := s.checkFileArgs(part, doc); fault != "" {
			into.Fault = fault
			return " (" + name + ")"
		}
	}
	if rule.Shell == "" {
		return ""
	}
	detail = s.readCommands(into, rule, doc)
	if redacted && into.CommandLeaves() {
		into.HoldsSecret = into.HoldsSecret || holdsCredential(args)
	}
	return detail
}

// An access is what a call does with a file.
type access uint8

const (
	toRead access = iota
	toSearch
	toWrite
)

// permits holds a path to the policy's files.
func (s *Site) permits(how access, path paths.Path) bool {
	d := s.disk()
	list := prepare(s.Policy).read()
	allow := s.Policy.AllowedFiles(how == toWrite)
	if how == toWrite {
		list = prepare(s.Policy).write()
	}
	switch {
	case d.Denies(list, path), how == toWrite && path.IsProgram():
		return false
	case how == toSearch && (d.EnclosesHome(path) || !d.InProject(path) && d.Encloses(list, path)):
		return false
	}
	return allow == nil || d.Allowing(allow, path, true) != ""
}

func (s *Site) permitsName(how access, name, dir string) bool {
	if s.Remote {
		return false
	}
	path, ok := s.disk().Find(name, dir)
	if ok && how == toSearch && s.escapesScreen(prepare(s.Policy).read(), name, path) {
		return false
	}
	return ok && s.permits(how, path) && !path.IsProgram()
}

// escapesScreen reports whether a search could show a denied file under a name that the screen cannot find.
func (s *Site) escapesScreen(list *paths.List, name string, path paths.Path) bool {
	unscreened := s.Unscreened && s.Policy.Version() > 1 // version 1 promised no screen
	return (unscreened || !shell.IsPlainLabel(name[len(filepath.VolumeName(name)):])) && !s.disk().IsClean(list, path, "")
}

// A namedFile is a path in a call's arguments.
type namedFile struct {
	arg, path string
	how       access
}

func (s *Site) checkFileArgs(rule *policy.Rule, args canon.Doc) (fault governance.Reason, arg string) {
	files, bad := filesNamed(rule, args)
	if bad != "" {
		return reasons.BadArgument, bad
	}
	for _, f := range files {
		if !s.permitsName(f.how, f.path, s.Dir) {
			return reasons.PathRefused, f.arg
		}
	}
	if rule.Paths == nil || rule.Risk == identity.Read {
		return "", ""
	}
	// A tool with a guard of its own may write, for all that its band tells.
	for _, name := range rule.Paths.Arg {
		texts, _ := textsAt(args, name)
		for _, text := range texts {
			path, ok := s.disk().Find(text, s.Dir)
			if ok && s.disk().Denies(prepare(s.Policy).write(), path) {
				return reasons.PathRefused, name
			}
		}
	}
	return "", ""
}

// filesNamed lists the files in the arguments that a rule's files name, or else the argument that cannot be read.
func filesNamed(rule *policy.Rule, args canon.Doc) (files []namedFile, bad string) {
	f := rule.Files
	if f == nil {
		return nil, ""
	}
	roots := []string{"."}
	for _, use := range []struct {
		arg      string
		how      access
		optional bool
	}{{f.Read, toRead, false}, {f.Write, toWrite, false}, {f.Search, toSearch, true}, {f.List, toRead, true}, {f.Patch, toWrite, false}} {
		if use.arg == "" {
			continue
		}
		texts, ok := textsAt(args, use.arg)
		if use.arg == f.Patch {
			texts = patchedFiles(texts)
		}
		if use.optional && len(texts) == 0 {
			texts = []string{"."}
		}
		if !ok || len(texts) == 0 {
			return nil, use.arg
		}
		if use.optional {
			roots = texts
		}
		for _, text := range texts {
			files = append(files, namedFile{use.arg, text, use.how})
		}
	}
	if f.Glob == "" {
		return files, ""
	}
	globs, ok := textsAt(args, f.Glob)
	if !ok {
		return nil, f.Glob
	}
	for _, glob := range globs {
		for _, root := range roots {
			for _, path := range globPaths(glob, root) {
				files = append(files, namedFile{f.Glob, path, toRead})
			}
		}
	}
	return files, ""
}

// globPaths gives the paths that a glob spells out, so that it cannot name what a path could not.
func globPaths(glob, root string) (found []string) {
	const maxChoices = 64
	if strings.HasPrefix(glob, "!") { // it leaves files out
		return nil
	}
	choices := []string{glob}
	before, rest, _ := strings.Cut(glob, "{")
	if inside, after, ok := strings.Cut(rest, "}"); ok && strings.Count(inside, ",") < maxChoices {
		choices = nil
		for choice := range strings.SplitSeq(inside, ",") {
			choices = append(choices, before+choice+after)
		}
	}
	for _, choice := range choices {
		if !filepath.IsAbs(choice) && !strings.HasPrefix(choice, "~") {
			choice = root + "/" + choice
		}
		found = append(found, strings.TrimSpace(strings.NewReplacer("*", "_", "?", "_").Replace(choice)))
	}
	return found
}

// patchedFiles names the files in patches of the format of apply_patch.
func patchedFiles(patches []string) (files []string) {
	for line := range strings.Lines(strings.Join(patches, "\n")) {
		for _, heading := range []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"} {
			name, ok := strings.CutPrefix(strings.TrimSpace(line), heading)
			name = strings.TrimSpace(name)
			if ok && name != "" {
				files = append(files, name)
			}
		}
	}
	return files
}

// textsAt reads an argument that is absent, a string or a list of strings. It leaves out those that are empty.
func textsAt(args canon.Doc, path string) (texts []string, ok bool) {
	texts, ok = textsOf(find(args, path))
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" }), ok
}

func textsOf(f found) (texts []string, ok bool) {
	for _, item := range f.items {
		if item.Missing() {
			continue
		}
		text := item.Text()
		if item.Kind() != '"' || strings.ContainsRune(text, 0) {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, !f.ambiguous
}
