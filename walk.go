package chit

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/unpack"
)

// A walker feeds files and folders to one run.
type walker struct {
	*Verifier
	tree   *mountedTree
	feed   *bulk.Feed
	piped  *piped
	buffer *bufio.Reader
	stdin  io.Reader // what the path "-" stands for, if set
}

// An origin says how an input was come by.
type origin int

const (
	stream     origin = iota // it can be read only once
	namedFile                // a regular file that the caller named
	folderFile               // a regular file in a folder, which need not be an artifact
)

// paths feeds each path. All that is named together are neighbours, as in one
// folder, so that a folder and a pattern for its files give the same answers.
func (w *walker) paths(paths []string) {
	var all []listed
	inputs := make([]input, len(paths))
	for i, path := range paths {
		in := input{mode: fs.ModeIrregular, first: len(all)}
		if info, err := w.tree.Stat(path); err == nil && !w.isStdin(path) {
			in.mode = info.Mode()
		}
		switch {
		case in.mode.IsDir():
			all = w.list(path, all)
		case in.mode.IsRegular():
			all = w.listFile(path, all)
			if m := w.tree.mounts[path]; m != nil && m.folder != nil || len(all) > in.first && all[in.first].err != nil {
				in.mode = fs.ModeDir
			}
		default:
			w.piped.present.Store(true)
		}
		in.end = len(all)
		inputs[i] = in
	}
	trust := w.neighbours(all, len(paths) == 1 && inputs[0].mode.IsRegular())
	w.piped.trust = trust
	for i, path := range paths {
		source, in := &bulk.Source{Name: path, Trust: trust}, inputs[i]
		switch {
		case w.feed.Stopped():
			return
		case w.isStdin(path):
			w.reader(source, w.stdin, stream)
		case in.mode.IsDir():
			w.folder(path, all[in.first:in.end], trust)
		case in.mode.IsRegular() && isLaterSegment(path):
			w.feed.Refuse(source, check.CodeUnrecognised, "name the folder that holds it", "it is only one file of a log")
		case in.mode.IsRegular():
			w.file(source, namedFile)
		default:
			w.file(source, stream)
		}
	}
}

// An input is one of the caller's paths, with its part of the list of all files.
type input struct {
	mode       fs.FileMode
	first, end int
}

func (w *walker) isStdin(path string) bool { return path == "-" && w.stdin != nil }

// isLaterSegment recognises a file of a log that, by itself, would seem to have lost its start.
func isLaterSegment(path string) bool {
	name := filepath.Base(path)
	return logfile.IsSegment(name) && name != logfile.SegmentName(0)
}

// folder feeds what is listed of a tree.
func (w *walker) folder(path string, list []listed, trust *check.Trust) {
	before := w.feed.Count()
	for _, f := range list {
		source := &bulk.Source{Name: f.path, Trust: trust}
		switch {
		case w.feed.Stopped():
			return
		case f.err != nil:
			w.unreadable(source, f.err)
		case f.kind != nil:
			w.feed.Job(source, f.kind, func(c *check.Run) { checkFolder(c, w.tree, f.path, f.kind) })
		default:
			w.file(source, folderFile)
		}
	}
	source := &bulk.Source{Name: path, Trust: w.trust}
	switch {
	case w.feed.Count() > before:
	case w.tree.mounts[path] != nil:
		w.feed.Refuse(source, check.CodeUnrecognised, "check that this is the file you meant", "it is an archive with no artifact in it")
	default:
		w.feed.Empty(source)
	}
}

func checkFolder(c *check.Run, t tree, path string, kind *check.Kind) {
	if !kind.Confined {
		kind.CheckFolder(c, t.Folder(path))
		return
	}
	if err := t.Confined(path, func(folder check.Folder) { kind.CheckFolder(c, folder) }); err != nil {
		failUnreadable(c, err)
	}
}

func hasJSONName(path string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path)))
}

// isJSON tells a folder's JSON from its notes, which may also start with a bracket.
func isJSON(path string, start []byte) bool {
	if hasJSONName(strings.TrimSuffix(path, ".gz")) {
		return true
	}
	inner := bytes.TrimLeft(bytes.TrimPrefix(start, []byte("[")), " \t\r\n")
	inner, object := bytes.CutPrefix(inner, []byte("{"))
	return object && bytes.HasPrefix(bytes.TrimLeft(inner, " \t\r\n"), []byte(`"`))
}

func (w *walker) unreadable(source *bulk.Source, err error) {
	w.feed.Job(source, nil, func(c *check.Run) { failUnreadable(c, err) })
}

func (w *walker) file(source *bulk.Source, from origin) {
	f, err := w.tree.Open(source.Name, from == folderFile)
	if err != nil {
		w.unreadable(source, err)
		return
	}
	defer f.Close()
	w.reader(source, f, from)
}

// reader feeds one input.
func (w *walker) reader(source *bulk.Source, r io.Reader, from origin) {
	if from == stream {
		w.piped.present.Store(true)
		source.Observe = w.piped.revocations.addCandidate
	}
	inMemory, _ := r.(*bytes.Reader)
	if from == stream && inMemory == nil {
		r, source.Slow = w.feed.FlushWhileWaiting(r), true
	}
	size := 32 << 10
	if inMemory != nil {
		size = min(size, inMemory.Len()+unpack.HeadSize)
	}
	if w.buffer == nil || w.buffer.Size() < size {
		w.buffer = bufio.NewReaderSize(nil, size)
	}
	w.buffer.Reset(r)
	content := unpack.Gunzip(w.buffer)
	start, err := peekStart(content)
	if err != nil {
		w.unreadable(source, err)
		return
	}
	kind := binaryKind(start)
	if kind != nil && from != stream {
		kind = w.claimant(source.Name, kind)
	}
	isPlainBundle := from != stream && unpack.IsZip(start) && content == w.buffer && w.isClaimed(source.Name, kind)
	switch {
	case unpack.IsArchive(start) && from == stream:
		if content != w.buffer || !unpack.IsZip(start) {
			inMemory = nil
		}
		w.archiveStream(source, content, inMemory)
	case unpack.IsArchive(start) && w.tree.mounts[source.Name] == nil && !isPlainBundle:
		w.feed.Refuse(source, check.CodeUnrecognised, "give it a name that ends in .zip or .tar", "it is an archive with the name of JSON")
	case kind == nil:
		w.text(source, content, from)
	case from == stream || content != w.buffer:
		w.feed.Job(source, kind, func(c *check.Run) { kind.CheckFile(c, check.File{}) })
	case from == folderFile && !w.isClaimed(source.Name, kind):
		w.skipped.Add(1)
	default:
		w.feed.Job(source, kind, func(c *check.Run) {
			if err := withFile(w.tree, source.Name, func(file check.File) { kind.CheckFile(c, file) }); err != nil {
				failUnreadable(c, err)
			}
		})
	}
}

// peekStart gives enough of an input to tell its format. It does not wait for more of one that starts as JSON.
func peekStart(content *bufio.Reader) ([]byte, error) {
	start, err := content.Peek(2)
	if err == nil && !bytes.Equal(start, []byte(`{"`)) {
		start, err = content.Peek(unpack.HeadSize)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return start, err
}

func (w *walker) text(source *bulk.Source, content io.Reader, from origin) {
	var claim func([]byte) bool
	if from == folderFile {
		claim = func(head []byte) bool { return isJSON(source.Name, head) }
	}
	if !w.feed.Stream(source, content, claim) {
		w.skipped.Add(1)
	}
}

// binaryKind finds the binary format that starts so, or gives nil.
func binaryKind(start []byte) *check.Kind {
	table := kinds()
	for i := range table {
		if k := &table[i]; k.Magic != "" && bytes.HasPrefix(start, []byte(k.Magic)) {
			return k
		}
	}
	return nil
}

// archiveStream feeds an archive that comes as a stream. If it is a zip file in memory, it is read in place.
func (w *walker) archiveStream(source *bulk.Source, content *bufio.Reader, inMemory *bytes.Reader) {
	var file check.File
	var err error
	if inMemory != nil {
		size := int64(content.Buffered() + inMemory.Len())
		file = check.File{ReaderAt: io.NewSectionReader(inMemory, inMemory.Size()-size, size), Size: size}
	} else {
		file, err = w.tree.asZip(content)
	}
	// Other inputs are being checked already, so this one gets a tree of its own.
	inner := &walker{Verifier: w.Verifier, tree: &mountedTree{tree: w.tree.tree, storage: w.tree.storage}, feed: w.feed, piped: w.piped}
	name := cmp.Or(source.Name, "-")
	var m *mount
	if err == nil {
		m, err = inner.tree.mount(name, file, file.Size)
	}
	switch bundle := bulk.Find(kinds(), string(check.TypeBundle)); {
	case err != nil:
		w.unreadable(source, err)
	case m.folder == nil:
		w.piped.logs = append(w.piped.logs, bundle.LogIn(file))
		w.feed.Job(source, bundle, func(c *check.Run) { bundle.CheckFile(c, file) })
	default:
		list := inner.list(name, nil)
		inner.gatherRevocations(&w.piped.revocations, list)
		w.piped.trust = inner.withIdentities(w.piped.trust, list) // they tie a later key's revocation to its grant
		inner.folder(name, list, inner.withIdentities(source.Trust, list))
	}
}

// claimant picks, among the kinds that start alike, a later one if it claims the file, and else the first.
func (w *walker) claimant(path string, first *check.Kind) *check.Kind {
	table := kinds()
	for i := range table {
		k := &table[i]
		if k == first || k.Magic != first.Magic {
			continue
		}
		claims := false
		_ = withFile(w.tree, path, func(file check.File) { claims = k.Claims(file) }) // the first kind reports the failure
		if claims {
			return k
		}
	}
	return first
}

// isClaimed is true of a file that cannot be opened, so that checking it reports why.
func (w *walker) isClaimed(path string, kind *check.Kind) bool {
	claimed := true
	if kind.Claims != nil {
		_ = withFile(w.tree, path, func(file check.File) { claimed = kind.Claims(file) })
	}
	return claimed
}
