package bundle_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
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
	"github.com/chit/chit/audit/internal/audittest"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/testdata/rawlog"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
)

const firstSegment = "log/entries-000000000000.jsonl"

// busy gives a log some of every document that a bundle copies, across changes of key.
func busy(h audittest.Home) audittest.Home {
	for range 2 {
		h.Record(h.Ask("", "fetch", `{"url":"https://example.com/a"}`), `"done"`)
		h.Answer(h.Ask("", "pay", `{"to":"acme","amount_micro":250000}`), "approved", "")
		h.Record(h.Ask("", "pay", `{"to":"acme","amount_micro":250000}`), `"done"`)
		h.Erase(h.Ask("", "search", `{"q":"forget me"}`).Index)
		h.Rotate(h.Agent, "")
		h.Rotate(h.Owner, "")
	}
	h.Record(h.Ask("", "search", `{}`), `"done"`)
	h.Agent = chittest.NewIdentity(h.T)
	h.Seal("")
	h.Record(h.Ask("", "search", `{}`), `"done"`)
	return h
}

func TestABundleVerifiesPackedAndUnpacked(t *testing.T) {
	h := busy(audittest.New(t))
	h.Search(400)
	packed := h.Export(true)
	audittest.Expect(t, chittest.VerifyPath(t, packed, chit.Options{Signer: h.Owner.File.ID, Checkpoint: h.Checkpoint().Note}),
		chit.Verified, "")
	audittest.Expect(t, chittest.VerifyPath(t, packed, h.AsAuditor()), chit.Verified, "")
	r, totals := must.Get(chit.NewVerifier(h.AsAuditor())).Replay(packed, audit.ReplayOptions{})
	audittest.Expect(t, r, chit.Verified, "")
	if r.Type != "bundle" || totals.ApprovedSpend != 500_000 {
		t.Errorf("%s, %+v", r.Type, totals)
	}

	folder, wrapped := t.TempDir(), map[string][]byte{"__MACOSX/._x": nil, "x/.DS_Store": nil, "x/": nil}
	must.Do(t, os.CopyFS(folder, must.Get(zip.OpenReader(packed))))
	kinds := map[string]int{}
	for r := range must.Get(chit.NewVerifier(chit.Options{})).Paths(folder) {
		audittest.Expect(t, r, chit.Verified, "")
		kinds[r.Type]++
	}
	if want := map[string]int{
		"log": 1, "identity": 3, "tool-invocation": 6, "approval-decision": 2, "deletion-certificate": 2,
	}; !maps.Equal(kinds, want) {
		t.Errorf("unpacked, it holds %v", kinds)
	}
	for name, content := range unzip(packed) {
		wrapped["x/"+name] = content
		if bytes.Contains(content, []byte("example.com/a")) {
			t.Errorf("%s shows an argument", name)
		}
	}
	audittest.Expect(t, chittest.VerifyPath(t, rezip(t, wrapped, nil), h.AsAuditor()), chit.Verified, "")
}

func TestAnAlteredBundleIsInvalid(t *testing.T) {
	h := busy(audittest.New(t))
	packed, other := h.Export(true), unzip(busy(audittest.New(t)).Export(false))
	lessALine := func(text []byte) []byte { return text[:bytes.LastIndexByte(text[:len(text)-1], '\n')+1] }
	payloads := func(edit func(lines []string) []string) func(map[string][]byte) {
		return func(files map[string][]byte) {
			plain := must.Get(io.ReadAll(must.Get(age.Decrypt(bytes.NewReader(files["payloads.age"]), h.Auditor))))
			var sealed bytes.Buffer
			to := must.Get(age.Encrypt(&sealed, h.Auditor.Recipient()))
			must.Get(io.WriteString(to, strings.Join(edit(slices.Collect(strings.Lines(string(plain)))), "")))
			must.Do(t, to.Close())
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
		"foreign approvals": {"bundle_altered", func(f map[string][]byte) { f["approvals.jsonl"] = other["approvals.jsonl"] }},
		"foreign owner":     {"bundle_altered", func(f map[string][]byte) { f["motebit.md"] = other["motebit.md"] }},
		"no certificates":   {"bundle_altered", func(f map[string][]byte) { delete(f, "certificates.jsonl") }},
		"file added":        {"bundle_altered", func(f map[string][]byte) { f["log/summary.html"] = []byte("all is well") }},
		"false cosignature": {"bundle_altered", func(f map[string][]byte) { f["log/witness-summary.html"] = []byte("all is well") }},
		"later format":      {"unrecognised", func(f map[string][]byte) { f["chit-bundle"] = []byte("chit/bundle@2\n") }},
		"payloads cut": {"payload_invalid", func(f map[string][]byte) {
			f["payloads.age"] = f["payloads.age"][:len(f["payloads.age"])-1]
		}},
		"payload repeated": {"payload_invalid", payloads(func(l []string) []string { return append(l, l[0]) })},
		"payload edited": {"payload_mismatch", payloads(func(l []string) []string {
			return append([]string{strings.Replace(l[0], "/a", "/b", 1)}, l[1:]...)
		})},
		"unhashed member": {"payload_invalid", payloads(func(l []string) []string { return []string{`{"sender":"x",` + l[0][1:]} })},
	} {
		t.Run(name, func(t *testing.T) {
			files := unzip(packed)
			c.edit(files)
			audittest.Expect(t, chittest.VerifyPath(t, rezip(t, files, nil), h.AsAuditor()), chit.Invalid, c.code)
		})
	}
	audittest.Expect(t, chittest.VerifyPath(t, h.Export(false), h.AsAuditor()), chit.Unproven, "nothing_disclosed")
	audittest.Expect(t, chittest.VerifyPath(t, h.Log(), h.AsAuditor()), chit.Invalid, "nothing_to_hold")
	audittest.Expect(t, chittest.VerifyPath(t, packed, chit.Options{AgeIdentity: []byte(h.PayloadKey.String())}), chit.Invalid,
		check.CodeUnreadable)
}

func TestAHostileZipIsRefused(t *testing.T) {
	packed := audittest.New(t).Export(false)
	add := func(name string) func(*zip.Writer) { return func(w *zip.Writer) { must.Get(w.Create(name)) } }
	many := func(count, length int) func(*zip.Writer) {
		return func(w *zip.Writer) {
			for i := range count {
				must.Get(w.CreateRaw(&zip.FileHeader{Name: fmt.Sprintf("log/witness-%0*d", length, i)}))
			}
		}
	}
	for want, more := range map[string]func(*zip.Writer){
		`name "../x"`: add("../x"), `name "/x"`: add("/x"), `name "log\\x"`: add(`log\x`), `name "xxx`: add(strings.Repeat("x", 256)),
		"deeper": add("a/b/c"), "twice": add("log/CHECKPOINT"), "more than 16384 files": many(16_384, 1), "over 4 MiB": many(80, 60_000),
		"would unpack": func(w *zip.Writer) {
			must.Get(w.CreateRaw(&zip.FileHeader{Name: "log/entries-000000000001.jsonl", Method: zip.Deflate, UncompressedSize64: 1 << 30}))
		},
		"not a plain file": func(w *zip.Writer) {
			link := &zip.FileHeader{Name: "log/witness-1"}
			link.SetMode(fs.ModeSymlink)
			must.Get(w.CreateHeader(link))
		},
	} {
		if r := chittest.VerifyPath(t, rezip(t, unzip(packed), more), chit.Options{}); r.Valid ||
			!strings.Contains(r.Errors[0].Message, want) {
			t.Errorf("want %s: %+v", want, r.Errors)
		}
	}
	whole := must.Get(os.ReadFile(packed))

	// The last file's record in the directory is pointed at the first file's bytes.
	shared := slices.Clone(whole)
	clear(shared[bytes.LastIndex(shared, []byte("PK\x01\x02"))+42:][:4])
	if r := chittest.VerifyPath(t, must.Save(t, "shared.zip", shared), chit.Options{}); r.Valid ||
		!strings.Contains(r.Errors[0].Message, "overlap") {
		t.Errorf("overlapping files: %+v", r.Errors)
	}
	// What is ignored must not hold the bundle, nor escape the limits.
	hidden, heavy := map[string][]byte{}, unzip(packed)
	for name, content := range heavy {
		hidden["__MACOSX/"+name] = content
	}
	audittest.Expect(t, chittest.VerifyPath(t, rezip(t, hidden, nil), chit.Options{}), chit.Invalid, check.CodeUnrecognised)
	heavy["__MACOSX/a"], heavy["__MACOSX/b"] = make([]byte, 12<<20), make([]byte, 12<<20)
	audittest.Expect(t, chittest.VerifyPath(t, rezip(t, heavy, nil), chit.Options{}), chit.Invalid, "bundle_refused")

	audittest.Expect(t, chittest.VerifyPath(t, filepath.Dir(must.Save(t, "cut.zip", whole[:len(whole)/2])), chit.Options{}),
		chit.Invalid, "bundle_refused")
	audittest.Expect(t, chittest.VerifyPath(t, rezip(t, map[string][]byte{"notes.txt": nil}, nil), chit.Options{}), chit.Invalid,
		check.CodeUnrecognised)
}

func TestAFloodOfJunkLinesIsNotReadToItsEnd(t *testing.T) {
	files := unzip(audittest.New(t).Export(false))
	valid := files[firstSegment]
	for _, line := range []string{"\n", "x\n", "{}\n"} {
		files[firstSegment] = append(slices.Clone(valid), strings.Repeat(line, 15<<20/len(line))...)
		r := chittest.VerifyPath(t, rezip(t, files, nil), chit.Options{})
		audittest.Expect(t, r, chit.Invalid, "entry_unreadable")
		if *r.Chain.BrokenAt != 1 || r.Chain.Entries > 50_000 {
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
		"amount": {governance.Facts{Tool: "pay", Amount: 5, Counterparty: "p"}, `{"amount_micro":5000000,"to":"new"}`, chit.Invalid},
		"twin": {
			governance.Facts{Tool: "pay", Amount: 5, Counterparty: "p"}, `{"Amount_Micro":900,"amount_micro":5,"to":"new"}`, chit.Invalid,
		},
		"no payee":     {governance.Facts{Tool: "pay", Amount: 5, Counterparty: "p"}, `{"amount_micro":5}`, chit.Invalid},
		"second alias": {governance.Facts{Tool: "pay", Amount: 5, Counterparty: "p"}, `{"amount_micro":5,"to":" ACME"}`, chit.Invalid},
		"host":         {governance.Facts{Tool: "fetch", Host: "example.com"}, `{"url":"https://example.com.test/"}`, chit.Invalid},
		"label":        {governance.Facts{Tool: "remember"}, `{"sensitivity":"medical"}`, chit.Invalid},
		"no path":      {governance.Facts{Tool: "read_file", Path: "/srv/docs"}, `{}`, chit.Invalid},
		"path":         {governance.Facts{Tool: "read_file", Path: "/srv/docs"}, `{"path":"/srv/docs/../keys"}`, chit.Unproven},
		"denied path":  {governance.Facts{Tool: "read_file", Path: "/srv/docs"}, `{"path":"/srv/docs/hr/pay"}`, chit.Unproven},
		"credential": {
			governance.Facts{Tool: "fetch", Host: "example.com"}, `{"body":"` + credential + `","url":"https://example.com/"}`,
			chit.Unproven,
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := audittest.New(t)
			h.Ask("", "pay", `{"amount_micro":5,"to":"acme"}`)
			index, packed := forge(h, c.facts, c.args), h.Export(true)
			sealed, _ := must.Get(chit.NewVerifier(chit.Options{})).Replay(packed, audit.ReplayOptions{})
			audittest.Expect(t, sealed, chit.Verified, "")
			r := chittest.VerifyPath(t, packed, h.AsAuditor())
			audittest.Expect(t, r, c.status, "")
			if !strings.Contains(fmt.Sprint(r.Err()), fmt.Sprintf("entry %d: it", index)) {
				t.Errorf("it does not name entry %d: %v", index, r.Err())
			}
		})
	}
}

func TestAnHonestGatesFactsAreNeverRefuted(t *testing.T) {
	h := audittest.New(t)
	h.Seal(audittest.Rules + "  copy: {risk: R0_READ, paths: {arg: [path, to], allow: [/srv/docs, .]}, hosts: {arg: url, allow: ['*']}}\n")
	secret := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	values := []string{
		`5`, `-1`, `1.5`, `4111111111111111`, `9007199254740993`, `null`, `{}`, `""`, `"acme"`, `" Acme "`, `"medical"`, `"/srv/docs/a"`,
		`"/srv/docs/hr/a"`, `"/etc"`,
		`"a\u0000"`, `"\ud800"`, `"https://example.com/"`, `"https://u@example.com/"`, `"` + secret + `"`, `"/srv/docs/` + secret + `"`,
		`"https://example.com/?k=` + secret + `"`, `"https://u:` + secret + `@example.com/"`, `"[REDACTED:X]"`,
	}
	random, calls := rand.New(rand.NewPCG(1, 2)), 1500
	var waits []func() (gate.Answer, error)
	for range calls {
		var members []string
		for _, name := range []string{"amount_micro", "to", "path", "url", "sensitivity", "provenance", "PATH", "password"} {
			if rare := name == "PATH" || name == "provenance"; !rare && random.IntN(5) > 0 || rare && random.IntN(10) == 0 {
				members = append(members, fmt.Sprintf("%q:%s", name, values[random.IntN(len(values))]))
			}
		}
		tool := []string{"pay", "read_file", "fetch", "remember", "copy", "bad\nname"}[random.IntN(6)]
		waits = append(waits,
			h.Gate().Submit(t.Context(), gate.Request{Tool: tool, Args: []byte("{" + strings.Join(members, ",") + "}"), Dir: "/etc"}))
	}
	for _, wait := range waits {
		must.Get(wait())
	}
	r := chittest.VerifyPath(t, h.Export(true), h.AsAuditor())
	audittest.Expect(t, r, chit.Verified, "")
	var counted struct{ Arguments, Redacted, Unjudged int }
	must.Do(t, json.Unmarshal(must.Get(json.Marshal(r.Details["disclosed"])), &counted, json.MatchCaseInsensitiveNames(true)))
	if counted.Arguments != calls || counted.Redacted == 0 || counted.Unjudged == 0 || counted.Unjudged == calls {
		t.Errorf("%+v", counted)
	}
}

func TestAnExportFromALiveLogIsConsistent(t *testing.T) {
	h := audittest.New(t)
	var done atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; i < 150 && !done.Load(); i++ {
			h.Search(10)
			h.Record(h.Ask("", "search", `{}`), `"done"`)
		}
	})
	for range 8 {
		before := h.Checkpoint()
		o := h.AsAuditor()
		o.Checkpoint = before.Note
		if r := chittest.VerifyPath(t, h.Export(true), o); r.Status != chit.Verified &&
			(!r.Valid || r.Unproven[0].Code != "nothing_disclosed") {
			t.Error(r.Err())
		}
	}
	done.Store(true)
	writer.Wait()
}

func TestExportLeavesOutATornTailAndRefusesDamage(t *testing.T) {
	h := audittest.New(t)
	h.Search(3)
	path := filepath.Join(h.Dir, firstSegment)
	text := must.Get(os.ReadFile(path))
	must.Do(t, os.WriteFile(path, append(text, `{"half`...), 0o600))
	cosigned := "log/witness-" + strings.Repeat("0f", 12) + ".checkpoint"
	must.Do(t, os.WriteFile(filepath.Join(h.Dir, cosigned), h.Checkpoint().Note, 0o600))
	must.Do(t, os.WriteFile(filepath.Join(h.Log(), "fleet-notes.txt"), []byte("private"), 0o600))
	packed := h.Export(false)
	audittest.Expect(t, chittest.VerifyPath(t, packed, chit.Options{}), chit.Verified, "")
	if !bytes.Equal(unzip(packed)[cosigned], h.Checkpoint().Note) {
		t.Error("a cosignature was left out")
	} else if unzip(packed)["log/fleet-notes.txt"] != nil {
		t.Error("a file of the owner's went with the cosignatures")
	}

	must.Do(t, os.WriteFile(path, bytes.Replace(text, []byte(`"allow",`), []byte(`"deny",`), 1), 0o600))
	target := must.Save(t, "old.zip", []byte("kept"))
	out := chittest.Run(t, "", "audit", "export", h.Log(), "-o", target)
	if left := must.Get(os.ReadDir(filepath.Dir(target))); out.Status != 1 || len(left) != 1 ||
		string(must.Get(os.ReadFile(target))) != "kept" {
		t.Error(out, left)
	}

	// A bundle's own checkpoint must not launder a log that has lost its end.
	must.Do(t, os.WriteFile(path, text, 0o600))
	must.Do(t, os.Remove(filepath.Join(h.Log(), logfile.CheckpointFile)))
	if _, err := bundle.Export(io.Discard, h.Source(), bundle.Options{}); !errors.Is(err, audit.ErrInvalid) {
		t.Error(err)
	}
}

func TestTheOwnerChoosesWhatIsDisclosed(t *testing.T) {
	run := chittest.Init(t, audittest.Rules+"  chart: {risk: R0_READ, sensitivity: medical}\n").Run
	run(`{"tool":"search","args":{"q":"two"}}`+"\n"+`{"tool":"search","args":{"q":"three"},"session":"alice"}`+"\n"+
		`{"tool":"chart","args":{"q":"four"}}`, "gate")
	auditor, packed := must.Get(age.GenerateX25519Identity()), filepath.Join(t.TempDir(), "b.zip")
	key := must.Save(t, "key", []byte("# created by age-keygen\r\n"+auditor.String()+"\r\n"))
	for flags, want := range map[string]string{"3-4": "three", "all": "two three", "2,4 --up-to Medical": "two four"} {
		if out := run("", append([]string{"audit", "export", "-o", packed, "--to", auditor.Recipient().String(), "--disclose"},
			strings.Fields(flags)...)...); out.Status != 0 {
			t.Fatal(out)
		}
		plain := string(must.Get(io.ReadAll(must.Get(age.Decrypt(bytes.NewReader(unzip(packed)["payloads.age"]), auditor)))))
		for _, word := range []string{"two", "three", "four", "alice"} {
			if strings.Contains(plain, word) != strings.Contains(want, word) {
				t.Errorf("--disclose %s gives %s", flags, plain)
			}
		}
		if out := run("", "audit", "replay", packed, "--age-identity", key); out.Status != 0 ||
			!strings.Contains(out.Stdout, "match their hashes") {
			t.Error(out)
		}
	}
	if out := run("", "audit", "export", "-o", packed, "--disclose", "all", "--to", key); out.Status != 2 ||
		strings.Contains(out.Stderr, auditor.String()) {
		t.Error(out)
	}
}

func FuzzBundle(f *testing.F) {
	h := audittest.New(f)
	h.Record(h.Ask("", "search", `{}`), `"done"`)
	f.Add(must.Get(os.ReadFile(h.Export(true))))
	path := filepath.Join(f.TempDir(), "fuzz.zip")
	f.Fuzz(func(t *testing.T, input []byte) {
		must.Do(t, os.WriteFile(path, input, 0o600))
		for _, o := range []chit.Options{{}, h.AsAuditor()} {
			if r := chittest.VerifyPath(t, path, o); r.Status == chit.Verified && r.Chain.Entries != 3 {
				t.Errorf("%+v", r)
			}
		}
	})
}

// forge records whatever facts a dishonest gate likes for some arguments, with the ruling that they earn.
func forge(h audittest.Home, f governance.Facts, args string) (index int64) {
	p := &payload.Payload{Salt: payload.NewSalt(), Value: args}
	f.Sender, f.ArgsHash = policy.LocalSender, p.Hash()
	log := must.Get(rawlog.Open(h.Dir))
	defer log.Close()
	p.Index = must.Get(rawlog.AppendDecision(log, f, h.Now()))
	must.Do(h.T, log.Commit(h.Agent.Key))
	frame := must.Get(payload.NewFrame(h.PayloadKey.Recipient(), 0, []*payload.Payload{p}))
	must.Do(h.T, store.BucketOf(identity.NotSensitive, p.Index).Append(homedir.Dir(h.Dir), frame))
	return p.Index
}

func unzip(path string) map[string][]byte {
	archive, files := must.Get(zip.OpenReader(path)), map[string][]byte{}
	defer archive.Close()
	for _, f := range archive.File {
		files[f.Name] = must.Get(io.ReadAll(must.Get(f.Open())))
	}
	return files
}

func rezip(t testing.TB, files map[string][]byte, more func(*zip.Writer)) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	names := slices.Sorted(maps.Keys(files))
	if i := slices.Index(names, "chit-bundle"); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	for _, name := range names {
		must.Get(must.Get(w.Create(name)).Write(files[name]))
	}
	if more != nil {
		more(w)
	}
	must.Do(t, w.Close())
	return must.Save(t, "again.zip", packed.Bytes())
}

func TestShowMatchesToolsAsThePolicyDoes(t *testing.T) {
	h := audittest.New(t)
	for _, tool := range []string{"fs/read", "f?", "fetch"} {
		h.Ask("", tool, `{}`)
	}
	for _, source := range []string{h.Log(), h.Export(false)} {
		for pattern, want := range map[string]int{"fs*": 1, "*": 3, "f?": 1, "f[e]tch": 0, "*/*": 1} {
			out := chittest.Run(t, "", "audit", "show", source, "--tool", pattern)
			if out.Status != 0 || strings.Count(out.Stdout, "\n") != want {
				t.Errorf("--tool %s should list %d entries: %s", pattern, want, out)
			}
		}
	}
}

func TestExportCountsWhatItKeepsBackAndRefusesEntriesPastTheEnd(t *testing.T) {
	h := audittest.New(t)
	h.Ask("", "search", `{}`)
	h.Erase(h.Ask("", "search", `{}`).Index)
	h.Ask("", "remember", `{"sensitivity":"medical"}`)
	d := &bundle.Disclosure{
		Entries: []governance.Range{{First: 0, Last: 99}}, UpTo: identity.Personal,
		Home: h.Dir, Keys: []age.Identity{h.PayloadKey}, To: []age.Recipient{h.Auditor.Recipient()},
	}
	made := must.Get(bundle.Export(io.Discard, h.Source(), bundle.Options{Disclose: d}))
	if made.Disclosed != 1 || made.Absent != 1 || made.TooSensitive != 1 {
		t.Errorf("%+v", made)
	}
	d.Entries = []governance.Range{{First: made.Entries, Last: made.Entries}}
	var written bytes.Buffer
	_, err := bundle.Export(&written, h.Source(), bundle.Options{Disclose: d})
	must.Fail(t, err, "the log has entries 0 to")
	if written.Len() > 0 {
		t.Errorf("it wrote %d bytes before it refused", written.Len())
	}
}
