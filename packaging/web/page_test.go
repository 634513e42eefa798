//go:build !race

package main

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

const (
	vectorTime = "2026-03-01T00:00:01"
	exampleID  = "a6c30263-4963-810e-a13f-950651f37e4e"
)

func example(name string) string { return vectors.Repo("spec", "examples", name) }

// commandLine gives the heading that goes with chit-verify's exit status, and what it printed.
func commandLine(t *testing.T, program string, args ...string) (heading, stdout string) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must.Do(t, err)
	}
	return []string{"Verified", "Invalid", "Not checked", "Unproven"}[cmd.ProcessState.ExitCode()], string(out)
}

// agreesWith requires the page to show the command line's verdict, and each artifact's type, status and reasons.
func (b *tab) agreesWith(program string, args ...string) {
	b.Helper()
	heading, lines := commandLine(b.T, program, args...)
	var want []string
	listed := map[string]int{}
	for line := range strings.Lines(lines) {
		var r chit.Result
		must.Do(b, json.Unmarshal([]byte(line), &struct {
			Type     *string         `json:"type"`
			Status   *chit.Status    `json:"status"`
			Errors   *[]chit.Problem `json:"errors"`
			Unproven *[]chit.Problem `json:"unproven"`
		}{&r.Type, &r.Status, &r.Errors, &r.Unproven}))
		word := string(r.Status)
		if !r.Judged() {
			word = "not checked"
		}
		parts := []string{word, r.Type}
		for _, problem := range slices.Concat(r.Errors, r.Unproven) {
			parts = append(parts, problem.Code)
		}
		listed[word]++
		if listed[word] <= 200 {
			want = append(want, strings.Join(parts, " "))
		}
	}
	shown := b.verdict()
	got := evaluate[[]string](b, `$$(".artifact").map(card => [$$(".word", card)[0].textContent.toLowerCase(),
		$$(".type", card)[0].textContent, ...$$("[data-code]", card).map(item => item.dataset.code)].join(" "))`)
	slices.Sort(got)
	slices.Sort(want)
	if shown != heading || !slices.Equal(got, want) {
		b.Errorf("%q: the page says %s %q, and the command line %s %q", args, shown, got, heading, want)
	}
}

// readableVectors lists the files in a folder, but for SQLite's.
func readableVectors(t *testing.T, dir string) (paths []string) {
	must.Do(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(string(must.Read(t, path)), "SQLite format 3") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestThePageAgreesWithTheCommandLineOnEveryVector(t *testing.T) {
	program, at := chittest.Program(t, "chit-verify"), vectorTime+"Z"
	paths := slices.Concat(readableVectors(t, vectors.Own("")), readableVectors(t, example("")))
	relay := chittest.Cases(t, vectors.Own("motebit-relay"))
	if len(paths) < 500 || len(relay) < 30 {
		t.Error("the vectors have moved")
	}
	// A browser has only so long to live.
	for some := range slices.Chunk(paths, 250) {
		t.Run("alone", func(t *testing.T) {
			b := openPage(t)
			b.pin("at", vectorTime)
			for _, path := range some {
				b.clear()
				b.choose("#files", path)
				b.agreesWith(program, "--json", "--at", at, path)
			}
		})
	}
	t.Run("with keys", func(t *testing.T) {
		b := openPage(t)
		b.pin("at", vectorTime)
		for _, c := range relay {
			b.clear()
			b.pin("keys", strings.Join(c.Options.Keys, " "))
			b.choose("#files", c.Path)
			args := []string{"--json", "--at", at, c.Path}
			for _, key := range c.Options.Keys {
				args = append(args, "--key", key)
			}
			b.agreesWith(program, args...)
		}
	})
}

func TestFoldersAreCheckedAsOnTheCommandLine(t *testing.T) {
	b, program := openPage(t), chittest.Program(t, "chit-verify")
	b.pin("at", vectorTime)
	for _, folder := range []string{example(""), vectors.Own("motebit/skill"), vectors.Own("motebit-relay"), vectors.Own("peers")} {
		b.drop(folder)
		b.agreesWith(program, "--json", "--at", vectorTime+"Z", folder)
	}
	b.clear()
	b.choose("#folder", example(""))
	b.agreesWith(program, "--json", "--at", vectorTime+"Z", example(""))

	// A revocation ends the grant beside it.
	grant, revocation := chittest.MotebitPath("grant/basic.json"), chittest.MotebitPath("revocation/valid.json")
	b.drop(grant)
	b.says("Verified")
	b.drop(grant, revocation)
	b.says("Invalid", "revoked")
	b.drop(example("receipt.json"), example("owner.md"))
	b.says("Verified")
	b.holds(`$$(".artifact").length > 1 && $$(".artifact").every(card => card.textContent.includes("What was proved"))`)
	b.drop(example(""), chittest.MotebitPath("skill"))
	b.says("Invalid")
	b.look("folder", 900, "dark")

	b.drop(example("receipt.json"), must.Save(t, "receipt.json", "{}"))
	b.says("Not checked", "2 artifacts") // neither hides the other
	b.drop(t.TempDir())
	b.says("Not checked", "nothing to check")
}

func TestTheExampleByKeyboardAndAPinThatDoesNotFit(t *testing.T) {
	b := openPage(t)
	b.do(chromedp.KeyEvent("\t\t\t\t\t\r"))
	b.says("Verified", "What was proved", exampleID, "Not checked", "Anyone can make an id")
	b.holds(`document.activeElement.id == "answer"`)
	b.look("example", 760, "light")

	b.do(chromedp.Focus(chromedp.CSS("#pin summary")), chromedp.KeyEvent("\r\tsomeone-else"))
	b.holds(`!$("#answer h2")`, `!$(".artifact")`)
	b.do(chromedp.KeyEvent("\t"))
	b.says("Invalid", "someone-else")
	b.look("pinned-phone", 360, "dark")
	b.pin("signer", " "+exampleID+" ")
	b.says("Verified", "one that you named")
	b.pin("keys", "not-a-key")
	b.says("Not checked", "key 1")
	b.pin("keys", ",")
	b.says("Not checked", "empty")
	b.pin("keys", strings.Repeat("1", 64))
	b.holds(`$("#pin-count").textContent == "(2 set)"`)
	if b.verdict() == "Verified" {
		t.Error("another key was accepted")
	}
	b.pin("keys", "")
	b.says("Verified")

	// An edit takes the verdict away at once.
	b.do(chromedp.Focus(chromedp.CSS("#text")), chromedp.KeyEvent(" "))
	b.holds(`!$("#answer h2")`, `$("#text").value = $("#text").value.replace("Summary", "Nothing")`)
	b.do(chromedp.KeyEvent("\t\r"))
	b.says("Invalid", "signature")
	b.holds(`!$("#cards").textContent.includes("Nothing written")`)
}

func TestPinnedFilesCount(t *testing.T) {
	b := openPage(t)
	b.drop(example("receipt.json"))
	b.says("Verified")
	b.holds(`$("#pins").dispatchEvent(new Event("input"))`)
	b.choose("[name=identities]", chittest.MotebitPath("identity/basic.md"))
	b.says("Verified", "one that you named")
	b.holds(`$("#pins").dispatchEvent(new Event("input"))`)
	b.choose("[name=identities]", must.Save(t, "identity.md", "not an identity"))
	b.says("Not checked", "identity file 1")
}

func TestHostileTextStaysTextAndNothingReachesTheNetwork(t *testing.T) {
	b := openPage(t)
	bait := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the page asked for %s", r.URL) }))
	defer bait.Close()
	hostile := `<img src=` + bait.URL + ` onerror=window.ran=1></script>` + "\u202e"
	signer := chittest.New(t, "").Agent
	receipt := must.Read(t, example("receipt.json"))
	for name, value := range map[string]string{"task_id": hostile, "result": hostile, "public_key": signer.Key.PublicKey().String()} {
		receipt = chittest.WithMember(receipt, name, string(must.Get(json.Marshal(value))))
	}
	b.drop(must.Save(t, "<img src=x>\u202e"+strings.Repeat("w", 150)+".json", signer.Key.SignJSON(receipt)))
	b.says("Unproven", "onerror", "<img src=x>")
	b.holds(`!$("img")`, `!window.ran`, `!$("#cards").textContent.includes("\u202e")`)
	b.look("hostile-phone", 320, "light")

	request := `fetch("` + bait.URL + `", {mode: "no-cors"}).then(() => "sent", () => "refused")`
	inWorker := `new Promise(resolve => new Worker(URL.createObjectURL(new Blob(['` + request + `.then(postMessage)'])))
		.onmessage = event => resolve(event.data))`
	image := `new Promise(resolve => Object.assign(new Image(), {src: "` + bait.URL + `", onerror: () => resolve("refused")}))`
	for _, attempt := range []string{request, inWorker, image} {
		if got := evaluate[string](b, attempt); got != "refused" {
			t.Errorf("%s: %s", attempt, got)
		}
	}
}

func TestPastedTextIsChecked(t *testing.T) {
	b := openPage(t)
	text := string(must.Read(t, example("agent.md")))
	b.holds(`(data => (data.setData("text/plain", ` + string(must.Get(json.Marshal(text))) + `),
		document.body.dispatchEvent(new ClipboardEvent("paste", {clipboardData: data, bubbles: true}))))(new DataTransfer())`)
	b.says("Verified", "identity")
	b.holds(`!($("#text").value = "")`)
	b.do(chromedp.Focus(chromedp.CSS("#text")))
	must.Get(chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: "hello"}))
	b.do(chromedp.Click(chromedp.CSS("#check")))
	b.says("Not checked")
}

// inReport gives an expression's value in the report's frame, once that has loaded.
func (b *tab) inReport(expression string) string {
	b.Helper()
	for range 1000 {
		frames := must.Get(chromedp.Call(b.ctx, page.GetFrameTree, struct{}{})).FrameTree.ChildFrames
		if len(frames) == 1 && strings.HasPrefix(frames[0].Frame.URL, "about:srcdoc") {
			world := must.Get(chromedp.Call(b.ctx, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: frames[0].Frame.ID}))
			loaded := `new Promise(done => document.readyState == "complete" ? done() : addEventListener("load", done))`
			return must.Get(chromedp.Run(b.ctx, chromedp.Evaluate[string](loaded+`.then(() => String(`+expression+`))`,
				chromedp.EvalAwaitPromise, func(p *runtime.EvaluateParams) { p.ContextID = world.ExecutionContextID })))
		}
		time.Sleep(10 * time.Millisecond)
	}
	b.Fatal("the report did not load")
	return ""
}

func TestABundleIsReplayedWithProgressAndItsReport(t *testing.T) {
	b, program, h := openPage(t), chittest.Program(t, "chit-verify"), chittest.New(t, chittest.Policy)
	h.Repeat(3000, chittest.Call("search", ""))
	h.Approve(h.Decide(chittest.Pay("acme", 5_000_000)))
	h.Record(h.Decide(chittest.Pay("acme", 5_000_000)), `"paid"`)
	h.Restart()
	bundle := filepath.Join(t.TempDir(), "bundle.zip")
	h.OK("", "audit", "export", "-o", bundle)

	b.holds(`!new MutationObserver(() => window.counted ||= /\d/.test($("#done").textContent)).observe($("#done"), {childList: true})`)
	b.drop(bundle)
	b.agreesWith(program, "replay", "--json", bundle)
	b.says("Verified", "3000 allowed", "$5.00")
	b.holds(`window.counted`, `$("#working").hidden`, `$("a[download]")`)
	must.Contain(t, b.inReport(`document.querySelector("#verdict").className`), "verified")
	// The page's policy lets the report's own style and script work.
	must.Contain(t, b.inReport(`getComputedStyle(document.body).margin`), "0px")
	must.Contain(t, b.inReport(`document.querySelector("#search").parentElement.hidden`), "false")
	b.holds(`($("iframe").scrollIntoView(), true)`) // a frame is not drawn while it is out of sight
	b.look("bundle", 1200, "light")
	follow := `document.querySelector('a[href^="#e"]').click(), document.querySelector(":target").tagName`
	must.Contain(t, b.inReport("("+follow+")"), "TR")
	b.look("bundle-phone", 360, "dark")
	b.pin("signer", exampleID)
	b.says("Invalid")
	b.pin("signer", h.Owner.Key.ID())
	b.says("Verified", "one that you named")
	must.Contain(t, b.inReport(`document.body.textContent`), "signer "+h.Owner.Key.ID())

	b.holds(`($("#check").click(), $("#stop").click(), true)`)
	b.says("Not checked", "stopped")

	// A log's folder is replayed too, beside other evidence.
	folder := filepath.Join(t.TempDir(), "log")
	must.Do(t, os.CopyFS(folder, os.DirFS(h.Log())))
	b.pin("signer", "")
	b.drop(folder, example("receipt.json"))
	b.says("Verified", "2 artifacts", "3000 allowed")
	must.Edit(t, filepath.Join(folder, logfile.SegmentName(0)), `"pay"`, `"paz"`)
	b.drop(folder)
	b.agreesWith(program, "replay", "--json", folder)
	b.says("Invalid")
	must.Contain(t, b.inReport(`document.querySelector("#verdict").className`), "invalid")
}
