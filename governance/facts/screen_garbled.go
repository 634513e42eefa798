package facts

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/chit/chit/governance/internal/shell"
)

// Hosts join a line's errors to its output. Programs write output in blocks and errors at once, so an
// error can land within a line and part it from its file's name. Nothing after that can be judged.
const garbledNote = "[chit withheld the rest: an error message may have got into the output, " +
	"and could hide that a line is from a denied file. " +
	"Run it again with 2>/dev/null after each command, or on a folder that has no denied file]\n"

// gitWarning starts what git says without stopping.
const gitWarning = "warning: "

// An errorMark is how a program's error messages can be known.
type errorMark struct {
	text string
	// feeds means that another process prints the program's output, which can then come between the parts of one message.
	feeds bool
	// common means that files often hold the text, as in "arg: ". It is passed over in a line that names a file which may be
	// shown, so the rest of such a message must come with it, or have a mark of its own.
	common bool
}

func (c *screen) garbles(m errorMark, line string) bool {
	at := strings.LastIndex(line, m.text)
	if at <= 0 {
		return at == 0 && m.feeds
	}
	before, _, _ := strings.Cut(line, m.text)
	return !m.common || !c.namesAllowedFile(before)
}

var nameEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`:|-[0-9]+-`) })

// namesAllowedFile reports whether the start of a line has the whole name of a file that may be shown. git puts a revision first.
func (c *screen) namesAllowedFile(start string) bool {
	fields := nameEnd().Split(start, 3)
	return slices.ContainsFunc(fields[:max(len(fields)-1, 0)], func(name string) bool {
		return name != "" && c.exists(name)
	}) && !c.deniesMatch(start)
}

// errorMarksOf gives those of the searches. A line in which another program could interrupt one is not lowered.
func errorMarksOf(commands []shell.Command) (marks []errorMark) {
	for _, c := range commands {
		if c.Quiet || !isSearch(c) {
			continue
		}
		switch name := shell.BaseName(c.Words[0]); name {
		case "git": // it writes each message at once
			if slices.Contains(c.Words, "grep") {
				for _, text := range []string{gitWarning, "error: ", "fatal: "} {
					marks = append(marks, errorMark{text: text, common: true})
				}
				marks = append(marks, errorMark{text: " is not a valid attribute name"})
			}
		case "egrep", "fgrep":
			marks = append(marks, errorMark{text: "grep: ", feeds: c.Feeds})
		case "rg": // before version 14 it does not name itself
			marks = append(marks, errorMark{text: "rg: ", feeds: c.Feeds, common: true},
				errorMark{text: " (os error ", feeds: c.Feeds}, errorMark{text: "error parsing glob", feeds: c.Feeds})
		default:
			marks = append(marks, errorMark{text: name + ": ", feeds: c.Feeds})
		}
	}
	return marks
}

// isGarbled reports whether an error has got into a line, where that could show a denied file.
func (c *screen) isGarbled(line string) bool {
	if !slices.ContainsFunc(c.errorMarks, func(m errorMark) bool { return c.garbles(m, line) }) {
		return false
	}
	if slices.ContainsFunc(c.shown, c.mayShowDenied) {
		return true
	}
	c.errorMarks = nil // so that the disk is looked at once
	return false
}

// gitMaySpeak reports whether a message of git's can get into the output.
func gitMaySpeak(c shell.Command) bool { return shell.BaseName(c.Words[0]) == "git" && !c.Quiet }

var commitStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(commit )?[0-9a-f]{7,64}( |$)`) })

// breaksPatch reports whether a line may be a message, or what one cut off, within a denied file's patch.
// git's messages have no common mark and are translated, so this goes by what git itself prints after a patch.
func (c *screen) breaksPatch(line string) bool {
	_, isHeader := patchHeader(line)
	return c.hiding && c.gitSpeaks && !isHeader && !continuesPatch(line) && !commitStart().MatchString(line)
}

// reopensPatch recognises the lines that name a denied file again, in case a message has split its patch's header.
func (c *screen) reopensPatch(line string) bool {
	if c.hiding || !c.patches || !c.gitSpeaks || !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ ") {
		return false
	}
	name := unquote(strings.TrimSuffix(line[len("--- "):], "\t"))
	_, bare, _ := strings.Cut(name, "/")
	return name != "/dev/null" && (c.denies(name, false) || c.denies(bare, true))
}

func (c *screen) mayShowDenied(f shell.File) bool {
	if c.gitSpeaks || c.site.Remote { // git may be searching its history
		return true
	}
	path, ok := c.site.disk().Find(f.Path, f.Dir)
	return !ok || !c.site.disk().IsClean(c.lists[0], path, "")
}
