package chit

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

// A walker feeds files and folders to one run.
type walker struct {
	*Verifier
	feed   *bulk.Feed
	buffer *bufio.Reader
	stdin  io.Reader // what the path "-" stands for, if set
}

// A found is a file in a folder, or a folder within it that is one artifact.
type found struct {
	path string
	kind *check.Kind
	err  error
}

// paths feeds each path. Files that are named together are neighbours, as in a
// folder, so that a folder and a pattern for its files give the same answers.
func (w *walker) paths(paths []string) {
	var files []found
	folders := map[string]bool{}
	for _, path := range paths {
		// A pipe can be read only once.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, found{path: path})
		} else if err == nil && info.IsDir() {
			folders[path] = true
		}
	}
	trust := w.neighbours(w.trust, files, len(paths) == 1)
	for i := 0; i < len(paths) && !w.feed.Stopped(); i++ {
		switch source := (&bulk.Source{Name: paths[i], Trust: trust}); {
		case paths[i] == "-" && w.stdin != nil:
			w.reader(source, w.stdin, "", nil)
		case folders[paths[i]]:
			w.folder(paths[i], trust)
		default:
			w.file(source, nil)
		}
	}
}

// folder feeds a tree, to which the identity files that were named beside it apply too.
func (w *walker) folder(path string, named *check.Trust) {
	before := w.feed.Count()
	list := w.list(path, nil)
	trust := w.neighbours(named, list, false)
	for _, f := range list {
		if w.feed.Stopped() {
			return
		}
		source := &bulk.Source{Name: f.path, Trust: trust}
		switch {
		case f.err != nil:
			w.unreadable(source, f.err)
		case f.kind != nil:
			w.feed.Job(source, f.kind, func(c *check.Run) { checkFolder(c, f.kind, f.path) })
		default:
			w.file(source, func(head []byte) bool { return isJSON(f.path, head) })
		}
	}
	if w.feed.Count() == before {
		w.feed.Empty(&bulk.Source{Name: path, Trust: w.trust})
	}
}

// list gathers a folder's tree in order of name. It follows links to files,
// not links to folders, which could form a loop.
func (w *walker) list(dir string, list []found) []found {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return append(list, found{path: dir, err: err})
	}
	for i := range kinds() {
		if k := &kinds()[i]; k.Folder != nil && k.Folder(os.DirFS(dir), entries) {
			return append(list, found{path: dir, kind: k})
		}
	}
	for _, entry := range entries {
		path, mode := filepath.Join(dir, entry.Name()), entry.Type()
		if mode&fs.ModeSymlink != 0 {
			if info, err := os.Stat(path); err != nil && hasJSONName(path) || err == nil && info.Mode().IsRegular() {
				mode = 0
			}
		}
		switch name := entry.Name(); {
		case mode.IsDir() && name != ".git" && name != "__MACOSX":
			list = w.list(path, list)
		case mode.IsRegular() && !strings.HasPrefix(name, "._"): // macOS keeps file attributes in these
			list = append(list, found{path: path})
		default:
			w.skipped.Add(1)
		}
	}
	return list
}

func checkFolder(c *check.Run, kind *check.Kind, path string) {
	folder := check.DiskFolder(path)
	if kind.Confined {
		root, err := os.OpenRoot(path)
		if err != nil {
			c.Fail(check.CodeUnreadable, "check the folder and its permissions", "%v", err)
			return
		}
		defer root.Close()
		folder.FS = root.FS()
	}
	kind.CheckFolder(c, folder)
}

func withFile(path string, use func(check.File)) error {
	file, closer, err := check.OpenFile(path)
	if err != nil {
		return err
	}
	defer closer.Close()
	use(file)
	return nil
}

func checkFile(c *check.Run, path string, verify func(*check.Run, check.File)) {
	if err := withFile(path, func(file check.File) { verify(c, file) }); err != nil {
		c.Fail(check.CodeUnreadable, "check the path and its permissions", "%v", err)
	}
}

func isClaimed(kind *check.Kind, path string) bool {
	claimed := true
	_ = withFile(path, func(file check.File) { claimed = kind.Claims(file) }) // checking it reports the error
	return claimed
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func hasJSONName(path string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path)))
}

// isJSON tells a folder's JSON from its notes, which may also start with a bracket.
func isJSON(path string, start []byte) bool {
	if hasJSONName(path) {
		return true
	}
	inner := bytes.TrimLeft(bytes.TrimPrefix(start, []byte("[")), " \t\r\n")
	inner, object := bytes.CutPrefix(inner, []byte("{"))
	return object && bytes.HasPrefix(bytes.TrimLeft(inner, " \t\r\n"), []byte(`"`))
}

func (w *walker) unreadable(source *bulk.Source, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	w.feed.Refuse(source, check.CodeUnreadable, "check the path and its permissions", err.Error())
}

func (w *walker) file(source *bulk.Source, claim func([]byte) bool) {
	mode := os.O_RDONLY
	if claim != nil {
		// A folder's files are regular, so this changes nothing but saves four system calls on each.
		mode |= syscall.O_NONBLOCK
	}
	f, err := os.OpenFile(source.Name, mode, 0)
	if err != nil {
		w.unreadable(source, err)
		return
	}
	defer f.Close()
	w.reader(source, f, source.Name, claim)
}

// reader feeds one input. Its path is empty if it cannot be opened again.
func (w *walker) reader(source *bulk.Source, r io.Reader, path string, claim func([]byte) bool) {
	if w.buffer == nil {
		w.buffer = bufio.NewReaderSize(nil, 32<<10)
	}
	w.buffer.Reset(r)
	start, err := w.buffer.Peek(16)
	if err != nil && !errors.Is(err, io.EOF) {
		w.unreadable(source, err)
		return
	}
	for i := range kinds() {
		k := &kinds()[i]
		if k.Magic == "" || !bytes.HasPrefix(start, []byte(k.Magic)) {
			continue
		}
		switch {
		case !isRegular(path):
			w.feed.Refuse(source, check.CodeUnreadable, "save it as a file and give its path", "a database or archive cannot be read from a stream")
		case claim != nil && k.Claims != nil && !isClaimed(k, path):
			w.skipped.Add(1)
		default:
			w.feed.Job(source, k, func(c *check.Run) { checkFile(c, path, k.CheckFile) })
		}
		return
	}
	if !w.feed.Stream(source, w.buffer, claim) {
		w.skipped.Add(1)
	}
}

// neighbours adds what a folder's own files say about each other. An identity
// counts only if it proves itself, since anyone can sign a file for a random
// id or invent a guardian. Revocations are gathered when a grant first needs them.
func (w *walker) neighbours(known *check.Trust, list []found, alone bool) *check.Trust {
	trust := known.Clone()
	for _, f := range list {
		if f.kind != nil || hasJSONName(f.path) || alone {
			continue
		}
		if file := readIdentity(f.path, sig.ConvertKeys[identity.Key](trust.GuardianKeys)); file != nil {
			if h := check.HistoryOf(file.ID, file.Windows()); h.Sovereign && h.Windows[len(h.Windows)-1].NotProved == "" {
				trust.AddHistory(h)
			}
		}
	}
	gather := sync.OnceValue(func() *claims { return gatherRevocations(list) })
	trust.Revoked = func(id string, key sig.Key) (string, bool) {
		if signature := w.revoked[revoked{id, key}]; signature != "" {
			return signature, true
		}
		local := gather()
		return local.signature(revoked{id, key}), w.revoked != nil || local.anySound
	}
	return trust
}

// peek opens a folder's file as text and shows its start. What cannot be read
// here is reported when its own turn comes.
func peek(path string, use func(head []byte, rest io.Reader)) {
	f, err := os.Open(path)
	if err != nil {
		return
	}
	defer f.Close()
	text := split.Text(f)
	if head, err := io.ReadAll(io.LimitReader(text, 16<<10)); err == nil {
		use(head, text)
	}
}

func readIdentity(path string, guardians []identity.Key) (file *identity.File) {
	peek(path, func(head []byte, rest io.Reader) {
		if !identity.IsFile(head) {
			return
		}
		if text, err := split.ReadText(io.MultiReader(bytes.NewReader(head), rest)); err == nil {
			file, _ = identity.Parse(text, guardians...)
		}
	})
	return file
}

func gatherRevocations(list []found) *claims {
	set := &claims{by: map[revoked]*claim{}}
	for _, f := range list {
		peek(f.path, func(head []byte, rest io.Reader) {
			if !isJSON(f.path, bytes.TrimSpace(head)) {
				return
			}
			items := split.New(head, rest)
			for item, ok := items.Next(); ok; item, ok = items.Next() {
				// The member's name could also be spelt with escapes.
				if bytes.Contains(item.Text, []byte("revoked_at")) || bytes.Contains(item.Text, []byte(`\u00`)) {
					set.add(item.Text)
				}
			}
		})
	}
	return set
}
