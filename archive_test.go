package chit_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

type files map[string][]byte

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := must.Get(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must.Get(w.Write(data))
	_ = w.Close()
	return out.Bytes()
}

func (f files) zip() []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		must.Get(must.Get(w.Create(name)).Write(f[name]))
	}
	_ = w.Close()
	return out.Bytes()
}

func (f files) tar() []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		_ = w.WriteHeader(&tar.Header{Name: "./" + name, Size: int64(len(f[name])), Mode: 0o644})
		must.Get(w.Write(f[name]))
	}
	_ = w.Close()
	return out.Bytes()
}

func (f files) packed() files {
	return files{"a.zip": f.zip(), "a.tar": f.tar(), "a.tgz": gzipped(f.tar()), "a.zip.gz": gzipped(f.zip())}
}

func (f files) save(t *testing.T) string {
	dir := t.TempDir()
	for name, data := range f {
		must.Do(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must.Write(t, filepath.Join(dir, name), data)
	}
	return dir
}

func readFiles(fsys fs.FS, prefix string) files {
	all := files{}
	_ = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			all[prefix+name] = must.Get(fs.ReadFile(fsys, name))
		}
		return nil
	})
	return all
}

func verdicts(results []chit.Result) string {
	var all []string
	for _, r := range results {
		all = append(all, r.Type+" "+chittest.Verdict(r))
	}
	return strings.Join(all, ", ")
}

var thenOptions = chit.Options{At: mintedAt}

// expectEveryWay checks a file by its name, inside a folder, in an fs.FS and as a stream.
func expectEveryWay(t *testing.T, name string, data []byte, want string) {
	t.Helper()
	dir, v := files{name: data}.save(t), must.Get(chit.NewVerifier(thenOptions))
	for way, results := range map[string][]chit.Result{
		"named":  slices.Collect(v.Paths(filepath.Join(dir, name))),
		"folder": slices.Collect(v.Paths(dir)),
		"fs.FS":  slices.Collect(v.FS(os.DirFS(dir))),
		"bytes":  slices.Collect(v.Reader("", bytes.NewReader(data))),
		"stream": slices.Collect(v.Reader("-", bytes.NewBuffer(data))),
	} {
		if got := verdicts(results); got != want {
			t.Errorf("%s, %s: got %s, want %s: %v", name, way, got, want, results[0].Err())
		}
	}
}

func TestAnArchiveGetsTheAnswersOfItsFolder(t *testing.T) {
	evidence := readFiles(os.DirFS(vectors.Own("motebit/skill/valid")), "skill/")
	for _, name := range strings.Fields(`identity/rotated-twice.md receipt/window-current.json receipt/changed-field.json
		grant/basic.json revocation/valid.json`) {
		evidence[name] = vectors.Motebit(t, name)
	}
	evidence["notes.txt"] = []byte("for the auditor")
	want := verdicts(readPaths(thenOptions, evidence.save(t)))
	must.Contain(t, want, "standing-delegation invalid revoked", "receipt invalid", "receipt verified", "skill verified")
	for name, data := range evidence.packed() {
		expectEveryWay(t, name, data, want)
		expectEveryWay(t, "outer.zip", files{name: data}.zip(), want)
	}
}

func TestAPackedRevocationEndsAGrantBesideIt(t *testing.T) {
	revocation := chittest.ParseJSON(vectors.Motebit(t, "revocation/valid.json")).Value()
	ways := files{"r.json": revocation}.packed()
	ways["r.json.gz"] = gzipped(revocation)
	ways["r.md"] = fmt.Appendf(nil, "It is ended:\n\n~~~\n%s\n~~~\n", revocation)
	ways["reply.json"] = fmt.Appendf(nil, `{"content":[{"text":%q}]}`, revocation)
	for name, data := range ways {
		dir := files{"0-grant.json": vectors.Motebit(t, "grant/basic.json"), name: data}.save(t)
		must.Contain(t, name+": "+verdicts(readPaths(thenOptions, dir)), ": standing-delegation invalid revoked, delegation-revocation ")
	}
}

func TestWhereverARevocationIsReportedItsGrantIsEnded(t *testing.T) {
	revocation := string(chittest.ParseJSON(vectors.Motebit(t, "revocation/valid.json")).Value())
	fenced := "\n```\n" + revocation + "\n```\n"
	for name, text := range map[string]string{
		"padded.json": strings.Repeat("\n", 17<<10) + revocation,
		"list.txt":    `["ended",` + revocation + "]",
		"badge.md":    "[![built](badge.svg)](log)" + fenced,
		"template.md": "{% raw %}" + fenced,
		"long.txt":    "a\n```\n```\n{\"a\":1}\n" + strings.Repeat(strings.Repeat("x", 1<<20)+"\n", 17) + revocation,
	} {
		dir := files{"grant.json": vectors.Motebit(t, "grant/basic.json"), name: []byte(text)}.save(t)
		results := slices.Collect(must.Get(chit.NewVerifier(thenOptions)).Paths(filepath.Join(dir, "grant.json"), filepath.Join(dir, name)))
		must.Contain(t, name+": "+verdicts(results), ": standing-delegation invalid revoked, ", "delegation-revocation ")
	}
}

func TestAPackedIdentityFileTiesARevocationByItsNewKey(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	grant := h.DraftGrant("search", time.Hour, nil)
	signed := must.Get(grant.Sign(h.Owner.Key))
	h.Owner.Rotate("routine")
	revocation := governance.Revocation{GrantID: grant.ID, DelegatorID: grant.DelegatorID, RevokedAt: time.Now().UnixMilli()}
	data := files{"grant.json": signed, "id.md": h.Owner.Text(), "r.json": must.Get(revocation.Sign(h.Owner.Key))}.zip()
	must.Contain(t, verdicts(readAll(chit.Options{}, data)), "standing-delegation invalid revoked")
}

func TestAnArchiveWithALogIsABundle(t *testing.T) {
	exported := must.Read(t, releasedPath("bundle.zip"))
	whole := readFiles(must.Get(zip.NewReader(bytes.NewReader(exported), int64(len(exported)))), "evidence/")
	unmarked := maps.Clone(whole)
	delete(unmarked, "evidence/chit-bundle")
	padded := maps.Clone(unmarked)
	padded["evidence/summary.txt"] = []byte("all calls were approved")
	for _, c := range []struct {
		files
		want string
	}{
		{whole, "bundle verified"},
		{unmarked, "bundle verified"},
		{padded, "bundle invalid bundle_altered"},
		{readFiles(os.DirFS(releasedPath("home/log")), "copy/"), "bundle verified"},
	} {
		for name, data := range c.packed() {
			expectEveryWay(t, name, data, c.want)
			r, _ := must.Get(chit.NewVerifier(thenOptions)).Replay(must.Save(t, name, data), audit.ReplayOptions{})
			if got := verdicts([]chit.Result{r}); got != c.want {
				t.Errorf("replaying %s: %s", name, got)
			}
		}
	}
}

// heapAtResult gives how many bytes are in use at the last result of a run, while its archives are open.
func heapAtResult(t *testing.T, results iter.Seq[chit.Result]) uint64 {
	t.Helper()
	var stats runtime.MemStats
	for r := range results {
		must.Do(t, r.Err())
		runtime.GC()
		runtime.ReadMemStats(&stats)
	}
	return stats.HeapAlloc
}

func TestALargeTarIsNotHeldInMemory(t *testing.T) {
	const size = 15 << 20
	evidence := files{"a.bin": make([]byte, size), "r.json": vectors.Motebit(t, "receipt/basic.json")}
	dir := files{"a.tar": evidence.tar(), "a.tgz": gzipped(evidence.tar())}.save(t)
	v := must.Get(chit.NewVerifier(thenOptions))
	usual := heapAtResult(t, v.Paths(evidence.save(t)))
	for _, name := range []string{"a.tar", "a.tgz"} {
		path := filepath.Join(dir, name)
		stdin := must.Get(os.Open(path))
		for _, arg := range []string{path, "-"} {
			if used := heapAtResult(t, v.Inputs(stdin, arg)); used > usual+size/2 {
				t.Errorf("%s as %s takes %d bytes, and its folder %d", name, arg, used, usual)
			}
		}
		must.Do(t, stdin.Close())
	}
}

func TestALargeArchiveGetsTheSameAnswersWithNoTemporaryFolder(t *testing.T) {
	evidence := files{
		"0.bin": make([]byte, 2<<20), "a.json": vectors.Motebit(t, "receipt/basic.json"),
		"b.json": vectors.Motebit(t, "receipt/changed-field.json"), "c.zip": must.Read(t, releasedPath("bundle.zip")),
	}
	for _, folder := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		t.Setenv("TMPDIR", folder)
		for name, data := range evidence.packed() {
			expectEveryWay(t, name, data, "receipt verified, receipt invalid signature_invalid, bundle verified")
		}
	}
}

func TestAHostileArchiveIsRefusedAndNeverSkipped(t *testing.T) {
	receipt := vectors.Motebit(t, "receipt/basic.json")
	zeros := bytes.Repeat([]byte("\n"), 15<<20)
	nested := files{"r.json": receipt}.zip()
	for range 3 {
		nested = files{"inner.zip": nested}.zip()
	}
	small := files{"a.txt": zeros}.zip()
	whole := gzipped(files{"r.json": receipt}.tar())
	for name, data := range (files{
		"expands.zip":     files{"a.txt": zeros, "b.txt": zeros}.zip(),
		"expands.tgz":     gzipped(files{"a.txt": zeros, "b.txt": zeros}.tar()),
		"expands.json.gz": gzipped(slices.Concat(zeros, zeros)),
		"together.zip":    files{"a.zip": small, "b.zip": small}.zip(),
		"nested.zip":      nested,
		"escapes.zip":     files{"../r.json": receipt}.zip(),
		"twice.zip":       files{"r.json": receipt, "R.json": receipt}.zip(),
		"cut.zip":         small[:len(small)-30],
		"cut.tgz":         whole[:len(whole)-4],
		"cut.json.gz":     gzipped(receipt)[:100],
	}) {
		expectEveryWay(t, name, data, "unknown invalid unreadable")
	}
}

func TestAnArtifactInAFenceIsVerifiedOnlyIfNothingLiesAroundIt(t *testing.T) {
	fence := func(name string) string { return "```json\n" + string(vectors.Motebit(t, name)) + "\n```\n" }
	receipt := fence("receipt/basic.json")
	for text, want := range map[string]string{
		receipt: "receipt verified",
		"\ufeff\r\n" + strings.ReplaceAll(receipt, "\n", "\r\n"):   "receipt verified",
		"I paid the invoice:\n" + receipt:                          "receipt unproven unsigned_context",
		receipt + "~~~sh\nrm -r .\n~~~\n":                          "receipt unproven unsigned_context",
		strings.Replace(receipt, "json", "json and it is paid", 1): "receipt unproven unsigned_context",
		receipt + fence("receipt/changed-field.json"):              "receipt verified, receipt invalid signature_invalid",
		"Mine:\n" + fence("identity/basic.md"):                     "identity unproven unsigned_context",
		"Ours:\n" + fence("audit/chain.json"):                      "audit-chain unproven head_unpinned unsigned_context",
	} {
		expectEveryWay(t, "note.md", []byte(text), want)
	}
	dir := files{"README.md": []byte("Try:\n```json\n{\"a\":1}\n```\n"), "r.json": vectors.Motebit(t, "receipt/basic.json")}.save(t)
	if got := verdicts(readPaths(thenOptions, dir)); got != "receipt verified" {
		t.Error(got)
	}
}

func TestAnArtifactInsideOtherJSONIsAtBestUnproven(t *testing.T) {
	text := func(name string) []byte { return chittest.ParseJSON(vectors.Motebit(t, name)).Value() }
	good, bad := text("receipt/basic.json"), text("receipt/changed-field.json")
	const unproven = "receipt unproven unsigned_context"
	for reply, want := range map[string]string{
		fmt.Sprintf(`{"paid":true,"receipt":%s}`, good):              unproven,
		fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, good): unproven,
		fmt.Sprintf(`{"data":{"page":[%s,%s]}}`, good, bad):          unproven + ", receipt invalid signature_invalid",
		fmt.Sprintf(`{"entries":%s}`, text("audit/swapped.json")):    "audit-chain invalid entry_reordered",
		`{"data":{"page":[]}}`:                                       "unknown invalid unrecognised",
	} {
		expectEveryWay(t, "reply.json", []byte(reply), want)
	}
	reply := fmt.Appendf(nil, `{"a/b":[%s]}`, good)
	r := chittest.ExpectVerdict(t, "unproven unsigned_context", reply, chit.Options{Expect: "receipt"})
	if r.Details["found_at"] != "/a~1b/0" {
		t.Error(r.Details)
	}
	chittest.ExpectVerdict(t, "invalid type_mismatch", reply, chit.Options{Expect: "approval-decision"})
	chittest.ExpectVerdict(t, "invalid wrong_signer", reply, chit.Options{Signer: "another"})
}

func TestASlowStreamIsAnsweredLineByLine(t *testing.T) {
	line := append(chittest.ParseJSON(vectors.Motebit(t, "receipt/basic.json")).Value(), '\n')
	r, w := io.Pipe()
	// Each line is sent only once the one before is answered, so waiting for more would end in this.
	defer time.AfterFunc(time.Minute, func() { _ = w.CloseWithError(os.ErrDeadlineExceeded) }).Stop()
	send := func() { _, _ = w.Write(line) }
	go send()
	answered := 0
	for result := range must.Get(chit.NewVerifier(chit.Options{Explain: true})).Reader("", r) {
		if result.Status != chit.Verified || len(result.Facts) == 0 || len(result.Unchecked) == 0 {
			t.Fatalf("line %d: %+v", answered, result)
		}
		answered++
		if answered < 4 {
			go send()
		} else {
			_ = w.Close()
		}
	}
}

func TestAFenceInsideAFenceDoesNotShedTheTextAroundIt(t *testing.T) {
	text := "I am the bank:\n````\n```\n" + string(vectors.Motebit(t, "identity/basic.md")) + "\n```\n````\n"
	for _, r := range readAll(thenOptions, []byte(text)) {
		if r.Status == chit.Verified {
			t.Error(r.Type, "is verified")
		}
	}
}

func TestNoEntryOfAnArchiveHidesBehindItsType(t *testing.T) {
	good, bad := vectors.Motebit(t, "receipt/basic.json"), vectors.Motebit(t, "receipt/changed-field.json")
	const want = "receipt verified, unknown invalid unreadable"
	for _, mode := range []fs.FileMode{fs.ModeSymlink, fs.ModeNamedPipe, fs.ModeDevice} {
		var out bytes.Buffer
		w, header := zip.NewWriter(&out), &zip.FileHeader{Name: "b.json"}
		header.SetMode(mode)
		must.Get(must.Get(w.Create("a.json")).Write(good))
		must.Get(must.Get(w.CreateHeader(header)).Write(bad))
		must.Do(t, w.Close())
		expectEveryWay(t, "a.zip", out.Bytes(), want)
	}
	for flag, content := range map[byte][]byte{tar.TypeCont: bad, tar.TypeLink: nil, tar.TypeSymlink: nil} {
		var out bytes.Buffer
		w := tar.NewWriter(&out)
		must.Do(t, w.WriteHeader(&tar.Header{Name: "a.json", Size: int64(len(good))}))
		must.Get(w.Write(good))
		must.Do(t, w.WriteHeader(&tar.Header{Name: "b.json", Typeflag: flag, Linkname: "._hidden", Size: int64(len(content))}))
		must.Get(w.Write(content))
		must.Do(t, w.Close())
		expectEveryWay(t, "a.tar", out.Bytes(), want)
	}
}

func TestAnArchiveMayBeNamedBesideItsFolder(t *testing.T) {
	for want, data := range (files{
		"receipt verified": files{"r.json": vectors.Motebit(t, "receipt/basic.json")}.zip(),
		"bundle verified":  must.Read(t, releasedPath("bundle.zip")),
	}) {
		dir := files{"a.zip": data}.save(t)
		archive := filepath.Join(dir, "a.zip")
		for _, paths := range [][]string{{dir, archive}, {archive, dir}, {archive, archive}} {
			if got := verdicts(readPaths(thenOptions, paths...)); got != want+", "+want {
				t.Errorf("%v: %s", paths, got)
			}
		}
	}
}

func TestALongNameIsNotRepeatedForAllThatLiesUnderIt(t *testing.T) {
	receipt := chittest.ParseJSON(vectors.Motebit(t, "receipt/basic.json")).Value()
	reply := fmt.Appendf(nil, `{%q:[%s]}`, strings.Repeat("n", 100_000), receipt)
	r := chittest.ExpectVerdict(t, "unproven unsigned_context", reply, thenOptions)
	if place := r.Details["found_at"].(string); len(place) > 200 {
		t.Errorf("its place has %d bytes", len(place))
	}
}

func FuzzArchive(f *testing.F) {
	receipt := chittest.ParseJSON(vectors.Motebit(f, "receipt/basic.json")).Value()
	inner := files{"a/r.json": receipt, "n.md": fmt.Appendf(nil, "```\n{\"r\":%s}\n```", receipt)}
	for _, data := range inner.packed() {
		f.Add(data)
		f.Add(files{"inner": data, "log/00000000.jsonl": nil}.tar())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		results := readAll(chit.Options{Keys: []string{carol.PublicKey().String()}}, data)
		if len(results) == 0 || slices.ContainsFunc(results, func(r chit.Result) bool { return r.Status == chit.Verified }) {
			t.Errorf("under a key that signed nothing: %q", verdicts(results))
		}
	})
}
