package audit_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"filippo.io/age"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/test/kit"
)

const firstSegment = "log/entries-000000000000.jsonl"

// busy gives a log some of every document that a bundle copies, across changes of key.
func (w *world) busy() *world {
	for range 2 {
		w.record(w.ask("", "fetch", `{"url":"https://example.com/a"}`))
		w.answer(w.ask("", "pay", `{"to":"acme","amount_micro":250000}`), "approved", "")
		w.record(w.ask("", "pay", `{"to":"acme","amount_micro":250000}`))
		w.erase(w.ask("", "search", `{"q":"forget me"}`).Index)
		w.rotate(&w.agent, "")
		w.rotate(&w.owner, "")
	}
	w.record(w.ask("", "search", `{}`))
	w.agent = newParty()
	w.seal("")
	w.record(w.ask("", "search", `{}`))
	return w
}

func TestABundleVerifiesPackedAndUnpacked(t *testing.T) {
	w := newWorld(t).busy()
	w.search(400)
	packed := w.export(true)
	expect(t, verify(packed, chit.Options{Signer: w.owner.file.ID, Checkpoint: w.checkpoint().Note}), chit.Verified, "")
	expect(t, verify(packed, w.asAuditor()), chit.Verified, "")
	r, totals := got(chit.NewVerifier(w.asAuditor())).Replay(packed, audit.ReplayOptions{})
	if expect(t, r, chit.Verified, ""); r.Type != "bundle" || totals.ApprovedSpend != 500_000 {
		t.Errorf("%s, %+v", r.Type, totals)
	}

	folder, wrapped := t.TempDir(), map[string][]byte{"__MACOSX/._x": nil, "x/.DS_Store": nil, "x/": nil}
	must(os.CopyFS(folder, got(zip.OpenReader(packed))))
	kinds := map[string]int{}
	for r := range got(chit.NewVerifier(chit.Options{})).Paths(folder) {
		expect(t, r, chit.Verified, "")
		kinds[r.Type]++
	}
	if want := map[string]int{"log": 1, "identity": 3, "tool-invocation": 6, "approval-decision": 2, "deletion-certificate": 2}; !maps.Equal(kinds, want) {
		t.Errorf("unpacked, it holds %v", kinds)
	}
	for name, content := range unzip(packed) {
		if wrapped["x/"+name] = content; bytes.Contains(content, []byte("example.com/a")) {
			t.Errorf("%s shows an argument", name)
		}
	}
	expect(t, verify(rezip(t, wrapped, nil), w.asAuditor()), chit.Verified, "")
}

func TestAnAlteredBundleIsInvalid(t *testing.T) {
	w := newWorld(t).busy()
	packed, stranger := w.export(true), unzip(newWorld(t).busy().export(false))
	lessALine := func(text []byte) []byte { return text[:bytes.LastIndexByte(text[:len(text)-1], '\n')+1] }
	payloads := func(edit func(lines []string) []string) func(map[string][]byte) {
		return func(files map[string][]byte) {
			plain := got(io.ReadAll(got(age.Decrypt(bytes.NewReader(files["payloads.age"]), w.auditor))))
			var sealed bytes.Buffer
			to := got(age.Encrypt(&sealed, w.auditor.Recipient()))
			got(io.WriteString(to, strings.Join(edit(slices.Collect(strings.Lines(string(plain)))), "")))
			must(to.Close())
			files["payloads.age"] = sealed.Bytes()
		}
	}
	for name, c := range map[string]struct {
		code string
		edit func(map[string][]byte)
	}{
		"entry edited": {"entry_edited", func(f map[string][]byte) {
			f[firstSegment] = bytes.Replace(f[firstSegment], []byte(":250000"), []byte(":250"), 1)
		}},
		"log cut":           {"log_cut", func(f map[string][]byte) { f[firstSegment] = lessALine(f[firstSegment]) }},
		"receipt dropped":   {"bundle_altered", func(f map[string][]byte) { f["receipts.jsonl"] = lessALine(f["receipts.jsonl"]) }},
		"foreign approvals": {"bundle_altered", func(f map[string][]byte) { f["approvals.jsonl"] = stranger["approvals.jsonl"] }},
		"foreign owner":     {"bundle_altered", func(f map[string][]byte) { f["motebit.md"] = stranger["motebit.md"] }},
		"no certificates":   {"bundle_altered", func(f map[string][]byte) { delete(f, "certificates.jsonl") }},
		"file added":        {"bundle_altered", func(f map[string][]byte) { f["log/summary.html"] = []byte("all is well") }},
		"false cosignature": {"bundle_altered", func(f map[string][]byte) { f["log/witness-summary.html"] = []byte("all is well") }},
		"later format":      {"bundle_refused", func(f map[string][]byte) { f["chit-bundle"] = []byte("chit/bundle@2\n") }},
		"payloads cut":      {"payload_invalid", func(f map[string][]byte) { f["payloads.age"] = f["payloads.age"][:len(f["payloads.age"])-1] }},
		"payload repeated":  {"payload_invalid", payloads(func(l []string) []string { return append(l, l[0]) })},
		"payload edited":    {"payload_mismatch", payloads(func(l []string) []string { return append([]string{strings.Replace(l[0], "/a", "/b", 1)}, l[1:]...) })},
		"unhashed member":   {"payload_invalid", payloads(func(l []string) []string { return []string{`{"sender":"x",` + l[0][1:]} })},
	} {
		t.Run(name, func(t *testing.T) {
			files := unzip(packed)
			c.edit(files)
			expect(t, verify(rezip(t, files, nil), w.asAuditor()), chit.Invalid, c.code)
		})
	}
	expect(t, verify(w.export(false), w.asAuditor()), chit.Unproven, "nothing_disclosed")
	expect(t, verify(w.log(), w.asAuditor()), chit.Invalid, "nothing_to_hold")
	expect(t, verify(packed, chit.Options{AgeIdentity: []byte(w.payloadKey.String())}), chit.Invalid, check.CodeUnreadable)
}

func TestAHostileZipIsRefused(t *testing.T) {
	packed := newWorld(t).export(false)
	add := func(name string) func(*zip.Writer) { return func(w *zip.Writer) { got(w.Create(name)) } }
	many := func(count, length int) func(*zip.Writer) {
		return func(w *zip.Writer) {
			for i := range count {
				got(w.CreateRaw(&zip.FileHeader{Name: fmt.Sprintf("log/witness-%0*d", length, i)}))
			}
		}
	}
	for want, more := range map[string]func(*zip.Writer){
		`name "../x"`: add("../x"), `name "/x"`: add("/x"), `name "log\\x"`: add(`log\x`), `name "xxx`: add(strings.Repeat("x", 256)),
		"deeper": add("a/b/c"), "twice": add("log/CHECKPOINT"), "more than 16384 files": many(16_384, 1), "over 4 MiB": many(80, 60_000),
		"would unpack": func(w *zip.Writer) {
			got(w.CreateRaw(&zip.FileHeader{Name: "log/entries-000000000001.jsonl", Method: zip.Deflate, UncompressedSize64: 1 << 30}))
		},
		"not a plain file": func(w *zip.Writer) {
			link := &zip.FileHeader{Name: "log/witness-1"}
			link.SetMode(fs.ModeSymlink)
			got(w.CreateHeader(link))
		},
	} {
		if r := verify(rezip(t, unzip(packed), more), chit.Options{}); r.Valid || !strings.Contains(r.Errors[0].Message, want) {
			t.Errorf("want %s: %+v", want, r.Errors)
		}
	}
	whole := got(os.ReadFile(packed))

	// The last file's record in the directory is pointed at the first file's bytes.
	shared := slices.Clone(whole)
	clear(shared[bytes.LastIndex(shared, []byte("PK\x01\x02"))+42:][:4])
	if r := verify(save(t, "shared.zip", shared), chit.Options{}); r.Valid || !strings.Contains(r.Errors[0].Message, "overlap") {
		t.Errorf("overlapping files: %+v", r.Errors)
	}
	// What is ignored must not hold the bundle, nor escape the limits.
	hidden, heavy := map[string][]byte{}, unzip(packed)
	for name, content := range heavy {
		hidden["__MACOSX/"+name] = content
	}
	expect(t, verify(rezip(t, hidden, nil), chit.Options{}), chit.Invalid, check.CodeUnrecognised)
	heavy["__MACOSX/a"], heavy["__MACOSX/b"] = make([]byte, 12<<20), make([]byte, 12<<20)
	expect(t, verify(rezip(t, heavy, nil), chit.Options{}), chit.Invalid, "bundle_refused")

	expect(t, verify(filepath.Dir(save(t, "cut.zip", whole[:len(whole)/2])), chit.Options{}), chit.Invalid, "bundle_refused")
	expect(t, verify(rezip(t, map[string][]byte{"notes.txt": nil}, nil), chit.Options{}), chit.Invalid, check.CodeUnrecognised)
}

func TestAFloodOfJunkLinesIsNotReadToItsEnd(t *testing.T) {
	files := unzip(newWorld(t).export(false))
	sound := files[firstSegment]
	for _, line := range []string{"\n", "x\n", "{}\n"} {
		files[firstSegment] = append(slices.Clone(sound), strings.Repeat(line, 15<<20/len(line))...)
		r := verify(rezip(t, files, nil), chit.Options{})
		if expect(t, r, chit.Invalid, "entry_unreadable"); *r.Chain.BrokenAt != 1 || r.Chain.Entries > 50_000 {
			t.Errorf("%q: %+v", line, r.Chain)
		}
	}
}

func TestDisclosedArgumentsExposeFalseFacts(t *testing.T) {
	credential := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	for name, c := range map[string]struct {
		facts  governance.Facts
		args   string
		status chit.Status
	}{
		"amount":       {governance.Facts{Tool: "pay", Amount: 5, Counterparty: "p"}, `{"amount_micro":5000000,"to":"new"}`, chit.Invalid},
		"twin":         {governance.Facts{Tool: "pay", Amount: 5, Counterparty: "p"}, `{"Amount_Micro":900,"amount_micro":5,"to":"new"}`, chit.Invalid},
		"no payee":     {governance.Facts{Tool: "pay", Amount: 5, Counterparty: "p"}, `{"amount_micro":5}`, chit.Invalid},
		"second alias": {governance.Facts{Tool: "pay", Amount: 5, Counterparty: "p"}, `{"amount_micro":5,"to":" ACME"}`, chit.Invalid},
		"host":         {governance.Facts{Tool: "fetch", Host: "example.com"}, `{"url":"https://example.com.test/"}`, chit.Invalid},
		"label":        {governance.Facts{Tool: "remember"}, `{"sensitivity":"medical"}`, chit.Invalid},
		"no path":      {governance.Facts{Tool: "read_file", Path: "/srv/docs"}, `{}`, chit.Invalid},
		"path":         {governance.Facts{Tool: "read_file", Path: "/srv/docs"}, `{"path":"/srv/docs/../keys"}`, chit.Unproven},
		"denied path":  {governance.Facts{Tool: "read_file", Path: "/srv/docs"}, `{"path":"/srv/docs/hr/pay"}`, chit.Unproven},
		"credential":   {governance.Facts{Tool: "fetch", Host: "example.com"}, `{"body":"` + credential + `","url":"https://example.com/"}`, chit.Unproven},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.ask("", "pay", `{"amount_micro":5,"to":"acme"}`)
			index, packed := w.forge(c.facts, c.args), w.export(true)
			sealed, _ := got(chit.NewVerifier(chit.Options{})).Replay(packed, audit.ReplayOptions{})
			expect(t, sealed, chit.Verified, "")
			r := verify(packed, w.asAuditor())
			if expect(t, r, c.status, ""); !strings.Contains(fmt.Sprint(r.Err()), fmt.Sprintf("entry %d: it", index)) {
				t.Errorf("it does not name entry %d: %v", index, r.Err())
			}
		})
	}
}

func TestAnHonestGatesFactsAreNeverRefuted(t *testing.T) {
	w := newWorld(t)
	w.seal(rules + "  copy: {risk: R0_READ, paths: {arg: [path, to], allow: [/srv/docs, .]}, hosts: {arg: url, allow: ['*']}}\n")
	secret := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	values := []string{
		`5`, `-1`, `1.5`, `4111111111111111`, `9007199254740993`, `null`, `{}`, `""`, `"acme"`, `" Acme "`, `"medical"`, `"/srv/docs/a"`, `"/srv/docs/hr/a"`, `"/etc"`,
		`"a\u0000"`, `"\ud800"`, `"https://example.com/"`, `"https://u@example.com/"`, `"` + secret + `"`, `"/srv/docs/` + secret + `"`,
		`"https://example.com/?k=` + secret + `"`, `"https://u:` + secret + `@example.com/"`, `"[REDACTED:X]"`,
	}
	random, calls := newRandom(), 1500
	var waits []func()
	for range calls {
		var members []string
		for _, name := range []string{"amount_micro", "to", "path", "url", "sensitivity", "provenance", "PATH", "password"} {
			if rare := name == "PATH" || name == "provenance"; !rare && random.IntN(5) > 0 || rare && random.IntN(10) == 0 {
				members = append(members, fmt.Sprintf("%q:%s", name, values[random.IntN(len(values))]))
			}
		}
		tool := []string{"pay", "read_file", "fetch", "remember", "copy", "bad\nname"}[random.IntN(6)]
		waits = append(waits, w.submit(tool, "{"+strings.Join(members, ",")+"}"))
	}
	for _, wait := range waits {
		wait()
	}
	r := verify(w.export(true), w.asAuditor())
	expect(t, r, chit.Verified, "")
	var counted struct{ Arguments, Redacted, Unjudged int }
	must(json.Unmarshal(got(json.Marshal(r.Details["disclosed"])), &counted, json.MatchCaseInsensitiveNames(true)))
	if counted.Arguments != calls || counted.Redacted == 0 || counted.Unjudged == 0 || counted.Unjudged == calls {
		t.Errorf("%+v", counted)
	}
}

func TestAnExportFromALiveLogIsConsistent(t *testing.T) {
	w := newWorld(t)
	var done atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; i < 150 && !done.Load(); i++ {
			w.search(10)
			w.record(w.ask("", "search", `{}`))
		}
	})
	for range 8 {
		before := w.checkpoint()
		o := w.asAuditor()
		o.Checkpoint = before.Note
		if r := verify(w.export(true), o); r.Status != chit.Verified && (!r.Valid || r.Unproven[0].Code != "nothing_disclosed") {
			t.Error(r.Err())
		}
	}
	done.Store(true)
	writer.Wait()
}

func TestExportLeavesOutATornTailAndRefusesDamage(t *testing.T) {
	w := newWorld(t)
	w.search(3)
	path := filepath.Join(w.dir, firstSegment)
	text := got(os.ReadFile(path))
	must(os.WriteFile(path, append(text, `{"half`...), 0o600))
	cosigned := "log/witness-" + strings.Repeat("0f", 12) + ".checkpoint"
	must(os.WriteFile(filepath.Join(w.dir, cosigned), w.checkpoint().Note, 0o600))
	must(os.WriteFile(filepath.Join(w.log(), "fleet-notes.txt"), []byte("private"), 0o600))
	packed := w.export(false)
	if expect(t, verify(packed, chit.Options{}), chit.Verified, ""); !bytes.Equal(unzip(packed)[cosigned], w.checkpoint().Note) {
		t.Error("a cosignature was left out")
	} else if unzip(packed)["log/fleet-notes.txt"] != nil {
		t.Error("a file of the owner's went with the cosignatures")
	}

	must(os.WriteFile(path, bytes.Replace(text, []byte(`"allow",`), []byte(`"deny",`), 1), 0o600))
	target := save(t, "old.zip", []byte("kept"))
	out := kit.Run(t, "", "audit", "export", w.log(), "-o", target)
	if left := got(os.ReadDir(filepath.Dir(target))); out.Status != 1 || len(left) != 1 || string(got(os.ReadFile(target))) != "kept" {
		t.Error(out, left)
	}

	// A bundle's own checkpoint must not launder a log that has lost its end.
	must(os.WriteFile(path, text, 0o600))
	must(os.Remove(filepath.Join(w.log(), logfile.CheckpointFile)))
	if _, err := bundle.Export(io.Discard, w.source(), bundle.Options{}); !errors.Is(err, audit.ErrInvalid) {
		t.Error(err)
	}
}

func TestTheOwnerChoosesWhatIsDisclosed(t *testing.T) {
	dir, passphrase := kit.NewHome(t)
	run := func(stdin string, args ...string) kit.Outcome {
		return kit.Run(t, stdin, append([]string{"--home", dir, "--passphrase-file", passphrase}, args...)...)
	}
	run("", "policy", "seal", "--yes", save(t, "policy.yaml", []byte(rules+"  chart: {risk: R0_READ, sensitivity: medical}\n")))
	run(`{"tool":"search","args":{"q":"two"}}`+"\n"+`{"tool":"search","args":{"q":"three"},"session":"alice"}`+"\n"+`{"tool":"chart","args":{"q":"four"}}`, "gate")
	auditor, packed := got(age.GenerateX25519Identity()), filepath.Join(t.TempDir(), "b.zip")
	key := save(t, "key", []byte("# created by age-keygen\r\n"+auditor.String()+"\r\n"))
	for flags, want := range map[string]string{"3-4": "three", "all": "two three", "2,4 --up-to Medical": "two four"} {
		if out := run("", append([]string{"audit", "export", "-o", packed, "--to", auditor.Recipient().String(), "--disclose"}, strings.Fields(flags)...)...); out.Status != 0 {
			t.Fatal(out)
		}
		plain := string(got(io.ReadAll(got(age.Decrypt(bytes.NewReader(unzip(packed)["payloads.age"]), auditor)))))
		for _, word := range []string{"two", "three", "four", "alice"} {
			if strings.Contains(plain, word) != strings.Contains(want, word) {
				t.Errorf("--disclose %s gives %s", flags, plain)
			}
		}
		if out := run("", "audit", "replay", packed, "--age-identity", key); out.Status != 0 || !strings.Contains(out.Stdout, "match their hashes") {
			t.Error(out)
		}
	}
	if out := run("", "audit", "export", "-o", packed, "--disclose", "all", "--to", key); out.Status != 2 || strings.Contains(out.Stderr, auditor.String()) {
		t.Error(out)
	}
}

func FuzzBundle(f *testing.F) {
	w := newWorld(f)
	w.record(w.ask("", "search", `{}`))
	f.Add(got(os.ReadFile(w.export(true))))
	path := filepath.Join(f.TempDir(), "fuzz.zip")
	f.Fuzz(func(t *testing.T, input []byte) {
		must(os.WriteFile(path, input, 0o600))
		for _, o := range []chit.Options{{}, w.asAuditor()} {
			if r := verify(path, o); r.Status == chit.Verified && r.Chain.Entries != 3 {
				t.Errorf("%+v", r)
			}
		}
	})
}
