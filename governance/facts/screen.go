package facts

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/governance/internal/paths"
	"github.com/chit/chit/governance/internal/shell"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
)

// A screen takes denied files out of what a search or git has printed.
type screen struct {
	site    *Site
	lists   []*paths.List
	dirs    []string // from which the names in the output may start
	matches bool     // lines may start with a file's name
	patches bool
	git     bool
	object  string // the id that git was told to show
	known   map[string]bool
	hiding  bool // the last line was of a denied file's patch

	shown      []shell.File // the searches of a command line
	errorMarks []errorMark  // of its programs
	gitSpeaks  bool         // git's messages are not thrown away
	garbled    bool         // an error has got into a line
}

// Screen takes out of a call's result, which is JSON, whatever it shows of files that the policy denies and that the
// call did not name: a search's lines, and git's patches. It gives the same result if there is nothing to take out.
func (s *Site) Screen(tool string, args, result []byte) ([]byte, error) {
	rule := s.Policy.Rule(tool)
	doc, err := parseArgs(args)
	if err != nil {
		return nil, err
	}
	c := s.screenFor(&rule, doc)
	if !c.matches && !c.patches && c.object == "" || len(result) == 0 {
		return result, nil
	}
	var out bytes.Buffer
	lax := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	decoder := jsontext.NewDecoder(bytes.NewReader(result), lax...)
	encoder := jsontext.NewEncoder(&out, lax...)
	changed := false
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		kind, length := decoder.StackIndex(decoder.StackDepth())
		isName := kind == '{' && length%2 == 1
		if token.Kind() == '"' && !isName {
			text := token.String()
			clean := c.text(text, decoder.StackPointer().LastToken())
			token, changed = jsontext.String(clean), changed || clean != text
		}
		if err := encoder.WriteToken(token); err != nil {
			return nil, err
		}
	}
	if !changed {
		return result, nil
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

func (s *Site) screenFor(rule *policy.Rule, args canon.Doc) *screen {
	c := &screen{site: s, lists: []*paths.List{prepare(s.Policy).read()}, dirs: []string{s.Dir}, known: map[string]bool{}}
	for _, part := range rule.Each() {
		if part.Paths != nil && part.Paths.Recursive {
			c.matches, c.lists = true, append(c.lists, s.guardLists(part.Paths)...)
		}
		files, _ := filesNamed(part, args)
		for _, f := range files {
			if f.how == toSearch { // some tools name files from the folder that they search
				c.matches, c.dirs = true, append(c.dirs, absoluteFrom(s.Dir, f.path))
			}
		}
	}
	if rule.Shell == "" {
		return c
	}
	call, bad := parseCall(rule, args, s.place())
	if bad != "" {
		return c
	}
	for _, f := range call.Files {
		c.matches = c.matches || f.Use == shell.Search || f.Use == shell.Expose
		c.git = c.git || f.Use == shell.Repo
		c.patches = c.patches || f.Use == shell.Diff || f.Use == shell.Expose
		if f.Use == shell.Search {
			c.shown = append(c.shown, f)
		}
		if f.Use == shell.Object && !call.Unclear {
			c.object = f.Path
		}
		if !slices.Contains(c.dirs, f.Dir) {
			c.dirs = append(c.dirs, f.Dir)
		}
	}
	c.errorMarks, c.gitSpeaks = errorMarksOf(call.Commands), slices.ContainsFunc(call.Commands, gitMaySpeak)
	// A line that was not understood has had an approval, but whoever gave it did not see the output.
	understood := !slices.ContainsFunc(call.Commands, func(c shell.Command) bool { return !c.Reads && !c.Wraps })
	if !understood || call.Unclear {
		c.patches = true
		c.matches = c.matches || call.Cut || slices.ContainsFunc(call.Commands, isSearch)
	}
	return c
}

func isSearch(c shell.Command) bool {
	return slices.ContainsFunc(c.Words, func(word string) bool { return strings.HasSuffix(word, "grep") || word == "rg" || word == "ag" })
}

func absoluteFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*[mK]") })

const withheld = "[chit withheld what this shows of a file that the policy denies]\n"

// ScreenStream is Screen for the text that a command line prints, which it passes on as each line ends.
func (s *Site) ScreenStream(tool string, args []byte, to io.Writer, from io.Reader) error {
	rule := s.Policy.Rule(tool)
	doc, err := parseArgs(args)
	if err != nil {
		return err
	}
	c := s.screenFor(&rule, doc)
	in, out := bufio.NewReaderSize(from, 64<<10), bufio.NewWriter(to)
	const overlap = 64 // longer than any error's mark, which the buffer's end may divide
	keep, continued, tail := true, false, ""
	for {
		part, err := in.ReadSlice('\n')
		note := ""
		line := plainLine(string(part))
		switch {
		case !continued: // the start of a long line decides for all of it
			keep, note = c.judge(line)
		case !c.garbled && c.isGarbled(tail+line):
			c.garbled, keep, note = true, false, garbledNote
		}
		tail = line[max(len(line)-overlap, 0):]
		if keep {
			_, _ = out.Write(part) // Flush reports it
		}
		_, _ = out.WriteString(note)
		continued = errors.Is(err, bufio.ErrBufferFull)
		if waiting, _ := in.Peek(in.Buffered()); bytes.IndexByte(waiting, '\n') < 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !continued {
			return err
		}
	}
}

// text screens one string of a result, which is the value of a member.
func (c *screen) text(text, member string) string {
	if text != "" && c.object != "" && (member == "stdout" || member == "" || member == "output") {
		if first, _, _ := strings.Cut(text, "\n"); !isCommit(plainLine(first), c.object) {
			return "[chit withheld this: git was given an id that is not a commit's. Name a file as REVISION:PATH]\n"
		}
	}
	var kept strings.Builder
	c.hiding, c.garbled = false, false
	for line := range strings.Lines(text) {
		keep, note := c.judge(plainLine(line))
		if keep {
			kept.WriteString(line)
		}
		kept.WriteString(note)
	}
	return kept.String()
}

func plainLine(line string) string {
	line = strings.TrimRight(line, "\r\n")
	if strings.Contains(line, "\x1b") {
		return colours().ReplaceAllString(line, "")
	}
	return line
}

// judge says whether the next line stays, and what to put after it or in its place.
func (c *screen) judge(line string) (keep bool, note string) {
	header, isHeader := patchHeader(line)
	switch {
	case c.garbled:
		return false, ""
	case c.hiding && strings.HasPrefix(line, gitWarning): // the patch goes on after it
		return true, ""
	case c.isGarbled(line), c.breaksPatch(line):
		c.garbled = true
		return false, garbledNote
	case c.patches && isHeader && c.deniesPatch(header), c.reopensPatch(line):
		c.hiding = true
		return true, withheld
	case c.hiding && continuesPatch(line):
		return false, ""
	case c.matches && c.deniesMatch(line): // silently, since even a count of lines would tell what a pattern matches
		return false, ""
	}
	c.hiding = false
	return true, ""
}

// isCommit reports whether git's first line is that of a commit, a tag or a tree, and so not a file's.
func isCommit(line, id string) bool {
	word, _, _ := strings.Cut(line, " ")
	abbreviates := len(word) >= 4 && (strings.HasPrefix(id, word) || strings.HasPrefix(word, id))
	return word == "commit" || word == "tag" || word == "tree" || word == "fatal:" || abbreviates
}

func patchHeader(line string) (names string, ok bool) {
	for _, start := range []string{"diff --git ", "diff --cc ", "diff --combined "} {
		if _, names, ok := strings.Cut(line, start); ok {
			return names, true
		}
	}
	return "", false
}

// continuesPatch reports whether a line can be part of one file's patch.
func continuesPatch(line string) bool {
	starts := []string{
		" ", "+", "-", "@@", `\`, "index ", "new file ", "deleted file ", "old mode ", "new mode ", "mode ", "similarity ", "dissimilarity ",
		"rename ", "copy ", "Binary files ",
	}
	return line == "" || slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(line, start) })
}

// deniesPatch tries each way in which a header divides into two names, since a name may hold spaces.
func (c *screen) deniesPatch(header string) bool {
	const maxHeader = 2048
	if len(header) > maxHeader {
		return true
	}
	names := []string{header}
	for i := range len(header) {
		if header[i] == ' ' {
			names = append(names, header[:i], header[i+1:])
		}
	}
	return slices.ContainsFunc(names, func(name string) bool {
		name = unquote(name)
		_, bare, _ := strings.Cut(name, "/") // after a/ or b/
		isID := len(bare) >= 4 && strings.Trim(bare, "0123456789abcdefABCDEF") == "" && !c.exists(bare)
		return isID || c.denies(name, true) || c.denies(bare, true)
	})
}

func (c *screen) exists(name string) bool {
	return !c.site.Remote && slices.ContainsFunc(c.dirs, func(dir string) bool {
		path, ok := c.site.disk().Find("./"+name, dir)
		return ok && c.site.disk().Exists(path)
	})
}

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil {
		return plain
	}
	return name
}

// deniesMatch looks for a denied file's name before a colon, or before the dash that marks a line of context. git puts a revision first.
func (c *screen) deniesMatch(line string) bool {
	const maxName = 1024
	line = line[:min(len(line), maxName)]
	for field := range 2 {
		name, rest, more := strings.Cut(line, ":")
		for i := range len(name) {
			if name[i] == '-' && c.denies(unquote(name[:i]), false) {
				return true
			}
		}
		if !more || c.denies(unquote(name), false) {
			return more
		}
		if field == 0 && c.exists(name) && !c.git { // the rest is that file's own text
			return false
		}
		line = rest
	}
	return false
}

func (c *screen) denies(name string, inRepository bool) bool {
	if denied, ok := c.known[name]; ok && !inRepository || name == "" {
		return denied
	}
	denied := slices.ContainsFunc(c.lists, func(list *paths.List) bool {
		return list.Names(name) || !c.site.Remote && slices.ContainsFunc(c.dirs, func(dir string) bool {
			if inRepository {
				return c.site.deniedInRepository(list, name, dir)
			}
			path, ok := c.site.disk().Find(absoluteFrom(dir, name), dir)
			return ok && c.site.disk().Denies(list, path)
		})
	})
	const maxKnown = 1 << 14 // a stream may never end
	if len(c.known) >= maxKnown {
		clear(c.known)
		c.site.opened = nil // which remembers each name too
	}
	c.known[name] = denied
	return denied
}

// deniedInRepository judges a path that starts at the top of a repository, which is dir or a folder above it.
func (s *Site) deniedInRepository(list *paths.List, name, dir string) bool {
	for dir = filepath.Clean(dir); ; dir = filepath.Dir(dir) {
		path, ok := s.disk().Find(absoluteFrom(dir, name), dir)
		if list.Names(name) || ok && s.disk().Denies(list, path) {
			return true
		}
		top, ok := s.disk().Find(".git", dir)
		if dir == filepath.Dir(dir) || ok && s.disk().Exists(top) {
			return false
		}
	}
}
