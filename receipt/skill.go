package receipt

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

const (
	skillFile    = "SKILL.md"
	envelopeFile = "skill-envelope.json"
	skillHint    = "do not install it; get the skill again from its author"
)

var (
	envelopeShape = []check.Member{
		{Name: "spec_version", OneOf: []string{"1.0"}},
		{Name: "skill", Form: check.Object},
		{Name: "manifest", Form: check.Object},
		{Name: "body_hash", Form: check.Digest},
		{Name: "files", Form: check.List},
		{Name: "signature", Form: check.Object},
	}
	skillBlockShape = []check.Member{{Name: "public_key", Form: check.PublicKey}}
	skillFileShape  = []check.Member{{Name: "path", Form: check.Name}, {Name: "hash", Form: check.Digest}}
)

// isSkill recognises a folder that is a signed skill.
func isSkill(_ fs.FS, entries []fs.DirEntry) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	return has(skillFile) && has(envelopeFile)
}

// checkEnvelope refuses a skill's envelope that is given without its folder.
func checkEnvelope(c *check.Run, _ canon.Doc) {
	c.Fail("bare_envelope", "give the folder that holds it and "+skillFile,
		"an envelope by itself says nothing of the files that would run")
}

// checkSkillFolder verifies that a folder holds what its envelope lists and nothing
// else. It opens only regular files that it finds inside the folder, never a
// path that the envelope gives.
func checkSkillFolder(c *check.Run, folder check.Folder) {
	if err := checkSkill(c, folder.FS); err != nil {
		c.Fail(check.CodeUnreadable, "check the folder and its permissions", "%v", err)
	}
}

func checkSkill(c *check.Run, dir fs.FS) error {
	present, err := listSkill(c, dir)
	if err != nil || c.Failed() {
		return err
	}
	text, _, err := hashInside(dir, envelopeFile, canon.MaxSize+1)
	if err != nil {
		return err
	}
	var envelope canon.Doc
	text, err = split.ReadText(bytes.NewReader(text))
	if err == nil {
		envelope, err = canon.Parse(text)
	}
	if err != nil {
		c.Fail("malformed_json", skillHint, "%s is refused: %v", envelopeFile, err)
		return nil
	}
	if _, ok := checkSignedEnvelope(c, envelope); !ok {
		return nil
	}
	text, _, err = hashInside(dir, skillFile, canon.MaxSize+1)
	if err != nil {
		return err
	}
	checkInstructions(c, envelope, text)
	return checkSkillFiles(c, envelope.Get("files"), present, func(name string) ([32]byte, error) {
		_, sum, err := hashInside(dir, name, 0)
		return sum, err
	})
}

// checkSignedEnvelope verifies an envelope's own signature.
func checkSignedEnvelope(c *check.Run, envelope canon.Doc) (sig.Key, bool) {
	if !c.Shape(envelope, envelopeShape) {
		return sig.Key{}, false
	}
	block := envelope.Get("signature").Doc()
	key, ok := checkSkillBlock(c, block, envelope.With("signature", block.AppendWithout(nil, "value")).Value())
	if !ok {
		return key, false
	}
	c.Bind("", key, check.Undated)
	if !c.Explain {
		return key, true
	}
	manifest := envelope.Get("manifest").Doc()
	c.Fact("skill", "%s %s: %s", manifest.Text("name"), manifest.Text("version"), manifest.Text("description"))
	c.NotChecked("that it is safe to run")
	if len(c.Trust.Pins) == 0 && !c.Trust.Pinned {
		c.NotChecked("who holds that key: anyone can sign a changed copy (pass the author's with --key)")
	}
	return key, true
}

func checkSkillBlock(c *check.Run, block canon.Doc, message []byte) (sig.Key, bool) {
	if !c.Shape(block, skillBlockShape) || !c.Suite(block, sig.SuiteB64) {
		return sig.Key{}, false
	}
	s, ok := c.B64(block, "value")
	if !ok {
		return sig.Key{}, false
	}
	key, _ := sig.KeyFromHex(block.Get("public_key").Raw())
	return c.SignedByOne([]sig.Key{key}, message, s)
}

// listSkill finds the regular files. A link could lead out of the folder, and a pipe would never end.
func listSkill(c *check.Run, dir fs.FS) (map[string]bool, error) {
	files := map[string]bool{}
	err := fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name == ".git":
			files[name] = true
			return fs.SkipDir
		case entry.Type().IsRegular():
			files[name] = true
		case !entry.IsDir():
			c.Fail("unsafe_path", skillHint, "%.200q is a link or a special file, which a skill may not hold", name)
		}
		return nil
	})
	return files, err
}

func checkSkillFiles(c *check.Run, list canon.Value, present map[string]bool, hash func(name string) ([32]byte, error)) error {
	listed := map[string]bool{}
	for _, item := range list.Items() {
		file := item.Doc()
		switch name := file.Text("path"); {
		case !c.ShapeAt("files", file, skillFileShape):
		case !fs.ValidPath(name) || strings.ContainsAny(name, `\:`):
			c.Fail("unsafe_path", skillHint, "the envelope lists %.200q, which is not a plain path inside the folder", name)
		case listed[name]:
			c.Fail("malformed", skillHint, "the envelope lists %.200q twice", name)
		case !present[name]:
			c.Fail("file_missing", skillHint, "%.200q is listed, but is not there", name)
		default:
			listed[name] = true
			if sum, err := hash(name); err != nil {
				return err
			} else if !digestIs(file.Get("hash"), sum) {
				c.Fail("file_changed", skillHint, "%.200q is not the file that was signed", name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(present)) {
		switch {
		case listed[name] || name == skillFile || name == envelopeFile:
		case name == ".git" || slices.Contains([]string{".DS_Store", "Thumbs.db"}, path.Base(name)):
			c.NotProved("file_unlisted", "remove it from the copy that you install",
				"%.200q, which other programs leave in folders, is not signed", name)
		default:
			c.Fail("file_unlisted", skillHint, "%.200q is not in the envelope, so anyone could have added it", name)
		}
	}
	c.Fact("files", "%s and %d more", skillFile, len(listed))
	return nil
}

func hashInside(dir fs.FS, name string, keep int64) (start []byte, sum [32]byte, err error) {
	f, err := dir.Open(name)
	if err != nil {
		return nil, sum, err
	}
	defer f.Close()
	return check.HashAll(f, keep)
}

// checkInstructions compares SKILL.md with the envelope: its body by hash, and its front matter by meaning.
func checkInstructions(c *check.Run, envelope canon.Doc, text []byte) {
	matter, body, err := cutSkill(text)
	if err != nil {
		c.Fail("malformed", skillHint, "%s %v", skillFile, err)
		return
	}
	if checkSkillBody(c, envelope, body) {
		checkFrontMatter(c, envelope.Get("manifest"), matter)
	}
}

// checkSkillBody compares the instructions with the envelope, and reports whether they are the signed ones.
func checkSkillBody(c *check.Run, envelope canon.Doc, body []byte) bool {
	manifest := envelope.Get("manifest").Doc()
	named := envelope.Get("skill").Doc()
	withBody := func(manifest canon.Doc) []byte { return slices.Concat([]byte(manifest.Value()), []byte("\n"), body) }
	switch {
	case !hashIs(envelope.Get("body_hash"), body):
		c.Fail("body_changed", skillHint, "the text of %s is not the one that was signed", skillFile)
		return false
	case !hashIs(named.Get("content_hash"), withBody(manifest)):
		c.Fail("content_hash_mismatch", skillHint, "content_hash is not the hash of its manifest and text")
	case named.Text("name") != manifest.Text("name") || named.Text("version") != manifest.Text("version"):
		c.Fail("malformed", skillHint, "the envelope and its manifest differ on the skill's name or version")
	}
	own := manifest.Get("motebit").Doc()
	if block := own.Get("signature").Doc(); !block.Value().Missing() {
		unsigned := manifest.With("motebit", own.With("signature", block.AppendWithout(nil, "value")).Value())
		c.Inside("manifest", func() { checkSkillBlock(c, block, withBody(unsigned)) })
	}
	return true
}

func checkFrontMatter(c *check.Run, manifest canon.Value, matter []byte) {
	switch onDisk, comments, err := readSkillFrontMatter(matter); {
	case err != nil:
		c.Fail("malformed", skillHint, "the front matter of %s is refused: %v", skillFile, err)
	case !bytes.Equal(onDisk, manifest):
		c.Fail("manifest_changed", skillHint, "the front matter of %s is not the manifest that was signed", skillFile)
	case comments:
		c.NotProved("unsigned_comment", "read the comments, and remove them",
			"the front matter of %s has comments, which a model reads and no signature covers", skillFile)
	}
}

func cutSkill(text []byte) (matter, body []byte, err error) {
	if len(text) > canon.MaxSize {
		return nil, nil, errors.New("is larger than 16 MiB")
	}
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	text, opened := bytes.CutPrefix(bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), []byte("---\n"))
	matter, body, closed := bytes.Cut(text, []byte("\n---\n"))
	if !opened || !closed {
		return nil, nil, errors.New("must be UTF-8 that starts with front matter between two lines of ---")
	}
	return append(matter[:len(matter):len(matter)], '\n'), body, nil
}
