package facts

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/internal/shell"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/reasons"
)

// A commandRule is one item of a policy's commands.
type commandRule struct {
	policy.CommandRule
	key   string
	words []string
}

// indexCommands groups the rules by program, in order of key.
func indexCommands(rules map[string]policy.CommandRule) map[string][]commandRule {
	index := map[string][]commandRule{}
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		if words := strings.Fields(key); len(words) > 0 {
			name := shell.BaseName(words[0])
			index[name] = append(index[name], commandRule{rules[key], key, words})
		}
	}
	return index
}

// severity orders rules: a denial, and then the bands.
func (r *commandRule) severity() int {
	switch {
	case r == nil:
		return -1
	case r.Deny:
		return int(identity.Money) + 1
	}
	return int(r.Risk)
}

func stricter(a, b *commandRule) *commandRule {
	if b.severity() > a.severity() {
		return b
	}
	return a
}

// holdsWord reports whether a command has one of a rule's words, in any of the ways that a program would accept it.
func holdsWord(words []string, want, home string) bool {
	if rest, ok := strings.CutPrefix(want, "~"); ok && (rest == "" || rest[0] == '/') {
		want = home + rest
	}
	if isShortFlags(want) { // -rf is -fr, and -r -f
		return !strings.ContainsFunc(want[1:], func(letter rune) bool {
			return !slices.ContainsFunc(words, func(word string) bool { return isShortFlags(word) && strings.ContainsRune(word, letter) })
		})
	}
	return slices.ContainsFunc(words, func(word string) bool {
		if !strings.HasPrefix(want, "--") {
			return word == want || strings.Contains(word, "/") && filepath.Clean(word) == filepath.Clean(want)
		}
		name, _, _ := strings.Cut(word, "=")
		return word == want || len(name) > len("--x") && strings.HasPrefix(want, name) && !strings.Contains(want, "=") || name == want
	})
}

func isShortFlags(word string) bool { return len(word) > 1 && word[0] == '-' && word[1] != '-' }

// A weighing is what a policy's rules make of a command line, before the disk is looked at.
type weighing struct {
	raising, lowering *commandRule
	lowers            bool // every command has a band below the tool's
	untold, writes    bool
	// floor is a band that observing must not soften, and that the denial which is recorded would hide.
	floor identity.Band
}

func weigh(p *governance.SealedPolicy, line *shell.Line, band identity.Band, readers bool, home string) weighing {
	w := weighing{lowers: !line.Unclear && len(line.Commands) > 0, untold: line.Untold}
	index, highest := prepare(p).commands(), identity.Read
	for _, c := range line.Commands {
		var longest *commandRule
		rules := index[shell.BaseName(c.Words[0])]
		for i := range rules {
			r := &rules[i]
			if !r.Deny && r.Risk < band {
				leads := len(r.words) <= len(c.Words) && slices.Equal(r.words, c.Words[:len(r.words)])
				if leads && (longest == nil || len(r.words) > len(longest.words)) {
					longest = r
				}
				continue
			}
			if !slices.ContainsFunc(r.words[1:], func(want string) bool { return !holdsWord(c.Words[1:], want, home) }) {
				w.raising, highest = stricter(w.raising, r), max(highest, r.Risk)
			} else if c.Open { // the word that is missing may be the one that cannot be known
				w.untold = true
			}
		}
		switch {
		case longest != nil && (c.Plain || c.Reads):
			w.lowering = stricter(w.lowering, longest)
		case !c.Wraps && (!c.Reads || !readers || !slices.Contains(p.Readers, c.Words[0])):
			w.lowers = false
		}
	}
	if p.Observes() && w.raising != nil && w.raising.Deny && (highest == identity.Money || highest > p.DenyAbove) {
		w.floor = highest
	}
	w.lowers = w.lowers && w.raising == nil && !w.untold
	w.writes = slices.ContainsFunc(line.Files, func(f shell.File) bool { return f.Use == shell.Write })
	return w
}

// record writes a weighing into the facts.
func (w weighing) record(into *governance.Facts) {
	into.Lowered, into.UnknownProgram, into.Judge = w.lowers, w.untold, shell.Edition
	into.Floor = max(into.Floor, w.floor)
	if w.raising != nil {
		into.Command = w.raising.key
	}
	if !w.lowers {
		return
	}
	if w.lowering != nil {
		into.Command = w.lowering.key
	}
	into.Redirects = w.writes
}

// A shellCall is the command line of a call.
type shellCall struct {
	*shell.Line
	band identity.Band // the lowest that a rule with shell gives
}

// parseCall reads the argument that a rule's shell names: a command line, or a program and its arguments.
// It gives the argument's name if that is of the wrong type.
func parseCall(rule *policy.Rule, args canon.Doc, at shell.Place) (call shellCall, bad string) {
	call.band = identity.Money
	several := false
	for _, part := range rule.Each() {
		if part.Shell == "" {
			continue
		}
		call.band, several = min(call.band, part.Risk), several || part.Shell != rule.Shell
		if part.Files == nil || part.Files.Dir == "" {
			continue
		}
		dirs, ok := textsAt(args, part.Files.Dir)
		switch {
		case !ok || len(dirs) > 1 || len(dirs) == 1 && strings.ContainsAny(dirs[0][:1], "~$%"):
			return call, part.Files.Dir
		case len(dirs) == 1 && (filepath.IsAbs(dirs[0]) || at.Dir == ""):
			at.Dir = dirs[0]
		case len(dirs) == 1:
			at.Dir += "/" + dirs[0]
		}
	}
	for name, value := range args.Members() { // a host hands over the output of such a command later, by other means
		at.Unscreened = at.Unscreened || string(value) == "true" && strings.Contains(strings.ToLower(name.Text()), "background")
	}
	value := find(args, rule.Shell)
	texts, ok := textsOf(value)
	switch {
	case !ok || len(texts) > 1 && !value.endsInList:
		return call, rule.Shell
	case len(texts) == 0:
		call.Line = &shell.Line{Unclear: true, Untold: true}
	case value.endsInList:
		call.Line = shell.ParseWords(texts, at)
	default:
		call.Line = shell.Parse(texts[0], at)
	}
	call.Untold = call.Untold || several // only one argument was read
	return call, ""
}

// takesReaders is false for `chit run`, whose caller chooses the environment and gets the output unscreened.
func takesReaders(tool string) bool {
	return tool != policy.RunTool && !strings.HasPrefix(tool, policy.RunTool+"__")
}

func (s *Site) place() shell.Place {
	at := shell.Place{Dir: s.Dir, Unscreened: s.Unscreened}
	if !s.Remote {
		at.Home, _ = os.UserHomeDir()
		at.ReadDir = os.ReadDir
	}
	return at
}

func (s *Site) readCommands(into *governance.Facts, rule *policy.Rule, args canon.Doc) (detail string) {
	at := s.place()
	call, bad := parseCall(rule, args, at)
	if bad != "" {
		into.Fault = reasons.BadArgument
		return " (" + bad + ")"
	}
	w := weigh(s.Policy, call.Line, call.band, takesReaders(into.Tool), at.Home)
	// Windows' paths are not the ones that its shells are given.
	w.lowers = w.lowers && !s.Remote && filepath.Separator == '/'
	for _, f := range call.Files {
		denied, known := s.checkFile(f, w.lowers)
		if denied {
			into.Fault, detail = reasons.PathRefused, " ("+redact.Text(f.Path[:min(len(f.Path), 200)], redact.All)+")"
		}
		w.lowers = w.lowers && known && !denied
		if denied {
			break
		}
	}
	w.lowers = w.lowers && !slices.ContainsFunc(rule.Parts, func(part *policy.Rule) bool { return part.NeverLowered })
	w.record(into)
	if detail == "" && w.raising != nil && w.raising.Deny {
		detail = " (commands." + w.raising.key + ")"
	}
	return detail
}

// checkFile holds a file of a command line to the policy's files. It is known if it need not stop the line from
// being lowered, which costs more to find out, and so is found out only for a line that may be.
func (s *Site) checkFile(f shell.File, mayLower bool) (denied, known bool) {
	list := prepare(s.Policy).read()
	switch {
	case f.Use == shell.Diff || f.Use == shell.Object || f.Path == "":
		return false, true
	case s.Remote:
		return namesDenied(s.Policy, f), false
	}
	d, name := s.disk(), f.Path
	if !filepath.IsAbs(name) {
		name = "./" + name // the shell has done all the expanding
	}
	path, found := d.Find(name, f.Dir)
	if !found {
		return namesDenied(s.Policy, f) || d.Denies(list, path), f.Use == shell.Mention && !strings.Contains(f.Path, "/")
	}
	switch f.Use {
	case shell.Committed:
		return false, mayLower && path.HasCommit()
	case shell.Compare:
		here, ok := d.Find(".", f.Dir)
		return false, mayLower && (ok && here.InRepository() || d.IsClean(list, path, ""))
	case shell.Mention:
		return d.Denies(list, path) && (strings.Contains(f.Path, "/") || d.Exists(path)), true
	case shell.Name:
		return !s.permits(toRead, path) && !s.listsFolderOf(name, f.Dir), true
	case shell.InRepo:
		return s.deniedInRepository(list, f.Path, f.Dir), true
	case shell.Write:
		return !s.permits(toWrite, path), s.Policy.AllowedFiles(true) != nil
	case shell.Change:
		// Removing or moving a folder changes all that it holds, such as a host's settings, and moving one into place makes them.
		protected := prepare(s.Policy).write()
		holdsNone := s.permits(toWrite, path) && !d.MayHold(protected, path) && (!d.Exists(path) || d.IsClean(protected, path, ""))
		return d.Denies(protected, path) || path.IsProgram(), holdsNone
	case shell.Repo:
		return !s.permits(toRead, path), mayLower && !path.InBareRepository()
	case shell.Search, shell.Expose:
		if !s.permits(toRead, path) || f.Only == "" && !s.permits(toSearch, path) {
			return true, false
		}
		// A search fails where it cannot read, and a host may not let a failure's text be screened.
		screened := f.Use == shell.Search && d.InProject(path) && shell.IsPlainLabel(f.Path)
		return false, mayLower && (f.Use == shell.Expose || d.Exists(path)) && (screened || d.IsClean(list, path, f.Only))
	}
	return !s.permits(toRead, path), true
}

// listsFolderOf reports whether naming a file shows no more than a listing of its folder, which is permitted.
func (s *Site) listsFolderOf(name, dir string) bool {
	folder, base := filepath.Split(name)
	if !filepath.IsAbs(name) {
		name = dir + "/" + name
	}
	info, err := os.Lstat(name)
	plain := errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular()
	path, found := s.disk().Find(folder, dir)
	return base != "" && plain && found && s.permits(toRead, path)
}

// namesDenied judges a file by its spelling alone.
func namesDenied(p *governance.SealedPolicy, f shell.File) bool {
	switch f.Use {
	case shell.Write, shell.Change:
		return prepare(p).write().Names(f.Path)
	case shell.Name:
		return prepare(p).read().Names(f.Path) && prepare(p).read().Names(filepath.Dir(f.Path))
	case shell.Mention:
		return strings.Contains(f.Path, "/") && prepare(p).read().Names(f.Path)
	}
	return prepare(p).read().Names(f.Path)
}

func holdsCredential(args []byte) bool {
	_, found := redact.JSON(args, redact.Credentials)
	return found
}
