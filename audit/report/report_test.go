package report_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/chit/chit"
	"github.com/chit/chit/audit/internal/audittest"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/webtest"
)

var keep = flag.String("keep", "", "copy the sample week's log into this `folder`")

// week is a few days of an agent's work, on a clock that runs ahead.
func week(h audittest.Home) audittest.Home {
	random := rand.New(rand.NewPCG(1, 2))
	h.Advance(time.Until(time.Now().Truncate(24 * time.Hour).Add(36 * time.Hour))) // from noon, whenever the test runs
	for hour := range 5 * 24 {
		h.Advance(time.Hour)
		busy := max(0, 7-max(h.Now().UTC().Hour()-14, 14-h.Now().UTC().Hour()))
		switch {
		case hour == 50:
			h.Seal(strings.Replace(audittest.Rules, "write_file: {risk: R2_WRITE}",
				"write_file: {risk: R2_WRITE}\n  send_email: {risk: R2_WRITE}", 1))
		case hour == 90:
			h.Rotate(h.Agent, "scheduled")
			h.Erase(4, 5, 6, 9)
			fallthrough
		case hour%24 == 0:
			h.GrantAs(fmt.Sprintf("day-%d-%d", hour/24+1, hour%24), "pay,write_file", 60_000_000)
		}
		h.Search(1 + busy*3 + random.IntN(6))
		h.Repeat(random.IntN(1+busy*2), chittest.Call("fetch", `{"url":"https://example.com/prices"}`))
		h.Repeat(random.IntN(1+busy), chittest.Call("write_file", `{"path":"notes.md"}`))
		if random.IntN(9) == 0 {
			h.Repeat(1+random.IntN(4), chittest.Call("fetch", `{"url":"https://paste.test/"}`))
			h.Ask("", "read_file", `{"path":"/srv/docs/hr/pay.csv"}`)
		}
		for range random.IntN(1 + busy/2) {
			if a := h.Ask(fmt.Sprint("invoice-", hour), "pay",
				fmt.Sprintf(`{"to":"acme","amount_micro":%d}`, 250_000*(1+random.IntN(40)))); a.Allowed() {
				h.Record(a, `"done"`)
			}
		}
		if args := fmt.Sprintf(`{"build":%d}`, hour); busy > 3 && random.IntN(5) == 0 {
			h.Answer(h.Ask("", "deploy", args), []string{"approved", "approved", "denied"}[hour%3], "")
			h.Ask("", "deploy", args)
		}
	}
	return h
}

func writeReport(t *testing.T, source string, status int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if out := chittest.Run(t, "", "audit", "report", source, "-o", path); out.Status != status {
		t.Fatal(out)
	}
	return path
}

// A tab is a page in headless Chromium, with all that it has asked for.
type tab struct {
	*testing.T
	ctx      context.Context
	requests iter.Seq2[network.EventRequestWillBeSent, error]
}

func newTab(t *testing.T) *tab {
	ctx := webtest.NewTab(t)
	return &tab{t, ctx, chromedp.Events(ctx, network.RequestWillBeSent)}
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.Fatal(err)
	}
}

func (b *tab) open(path string) {
	b.do(chromedp.Navigate("file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/")))
}

// holds requires each expression to be true in the page.
func (b *tab) holds(expressions ...string) {
	b.Helper()
	for _, expression := range expressions {
		const helpers = `const $ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)]`
		if is, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("{"+helpers+"; Boolean("+expression+")}")); !is {
			b.Errorf("not so (%v): %s", err, expression)
		}
	}
}

// askedOnlyFor requires the pages themselves to be all that was requested.
func (b *tab) askedOnlyFor(pages int) {
	b.open(must.Save(b, "last.html", []byte("the end")))
	for sent, err := range b.requests {
		must.Do(b, err)
		switch {
		case strings.HasSuffix(sent.Request.URL, "last.html") && pages == 0:
			return
		case strings.HasPrefix(sent.Request.URL, "file:") && strings.HasSuffix(sent.Request.URL, ".html") && pages > 0:
			pages--
		case sent.Request.URL != "data:,":
			b.Fatalf("the page asked for %s", sent.Request.URL)
		}
	}
}

func TestHostileTextStaysTextInTheReport(t *testing.T) {
	b := newTab(t)
	bait := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the page asked for %s", r.URL) }))
	defer bait.Close()
	var fields []string
	hostile := func(field string) string {
		fields = append(fields, field)
		return field + `"'></script></style></title></svg><img src=` + bait.URL + ` onerror=hit=1><script>hit=1</script>%s&lt;`
	}
	h := audittest.New(t)
	tool, item := hostile("TOOL"), "/"+hostile("PATH")
	h.Seal(audittest.Rules + fmt.Sprintf("  %q: {risk: R2_WRITE}\n  look: {risk: R0_READ, paths: {arg: path, allow: [%q]}}\n", tool, item))
	h.Answer(h.Ask(hostile("ID"), tool, `{}`), "denied", hostile("REASON"))
	h.Ask("\u202edecrever\x1b[2J", "bidi\u202e\n", `{}`)
	must.Get(h.Gate().Decide(t.Context(), gate.Request{Tool: "look", Args: fmt.Appendf(nil, `{"path":%q}`, item), Session: tool}))
	h.GrantAs(hostile("GRANT"), tool, 5)
	h.Record(h.Ask("", tool, `{"n":2}`), `"done"`)
	h.Rotate(h.Agent, hostile("ROTATION"))
	h.Search(1)
	folder := filepath.Join(t.TempDir(), "log'&lt;")
	must.Do(t, os.CopyFS(folder, h.Source().Log))
	clean := writeReport(t, folder, 0)
	segment := filepath.Join(folder, logfile.SegmentName(0))
	text := must.Get(os.ReadFile(segment))
	last := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
	must.Do(t, os.WriteFile(segment, slices.Concat(text[:last], []byte(hostile("LINE")+"\n"), text[last:]), 0o600))
	broken := writeReport(t, folder, 1)

	for i, path := range []string{clean, broken} {
		// The content security policy is a second line of defence, so try the page without it too.
		bare := bytes.Replace(must.Get(os.ReadFile(path)), []byte(`http-equiv="Content-Security-Policy"`), nil, 1)
		for _, path := range []string{path, must.Save(t, "bare.html", bare)} {
			b.open(path)
			b.holds(`!window.hit`, `$$("script").length == 1`, `$$("style").length == 1`, `!$("img, iframe, [onerror], [src]")`,
				`$$("a").every(a => /^#e\d+$/.test(a.getAttribute("href")) && $(a.getAttribute("href")))`,
				`!/[\u202e\u001b]/.test(document.body.textContent)`, `!document.body.textContent.includes("%!")`,
				`document.title.endsWith("log'&lt;")`,
				`document.documentElement.scrollWidth <= innerWidth`)
			for _, field := range fields[:len(fields)-1+i] {
				b.holds(fmt.Sprintf(`$("main").textContent.includes(%q)`, field+`"'></script></style></title></svg><img`))
			}
		}
	}
	b.askedOnlyFor(4)
}

func TestTheReportIsRightAndLeadsToTheFirstBadEntry(t *testing.T) {
	b, h := newTab(t), week(audittest.New(t))
	rows := must.Get(csv.NewReader(strings.NewReader(chittest.Run(t, "", "audit", "export", h.Log(), "--csv").Stdout)).ReadAll())
	count := func(column int, value string) int {
		return len(slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return row[column] != value }))
	}
	clean := writeReport(t, h.Export(false), 0)
	if *keep != "" {
		must.Do(t, os.CopyFS(filepath.Join(*keep, "log"), h.Source().Log))
	}
	b.open(clean)
	number := func(id string, want any) string {
		return fmt.Sprintf(`$("#%s").textContent.replaceAll(",", "") == "%d"`, id, want)
	}
	b.holds(`$("h1").textContent == "Verified"`, `$$("#unknown li").length >= 2`, `getComputedStyle($("main")).maxWidth != "none"`,
		number("total", h.Checkpoint().Size), number("allowed", count(4, "allow")), number("asked", count(4, "ask")),
		number("denied", count(4, "deny")),
		`$$("#timeline g rect.allow").length > 50`, `$$("#spend .meter").length == 6`,
		`$("#spend").textContent.includes("ended by new keys")`,
		`$("#approvals").textContent.includes("the owner approved")`, `$("#policy").textContent.includes("adds send_email")`,
		`$$("#keys tbody tr").length == 3`, `$("#erasures").textContent.includes("4-6,9")`, `!$("#summarised, #first-bad")`)
	b.do(chromedp.SendKeys(chromedp.CSS("#search"), "FETCH host_refused"))
	b.holds(fmt.Sprintf(`$$("#log tbody tr").filter(row => row.offsetHeight).length == %d`, count(6, "host_refused")))
	must.Get(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"}))
	b.holds(`!$("#search").offsetHeight`, `$$(".scroll").every(box => box.scrollHeight <= box.clientHeight + 1)`)
	must.Get(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{}))

	// A bad signature is found only after the entries behind it have been read.
	segment := must.Get(filepath.Glob(filepath.Join(h.Log(), "*.jsonl")))[2]
	text := must.Get(os.ReadFile(segment))
	at := bytes.Index(text, []byte(`"commit":"`)) + len(`"commit":"`)
	text[at] = map[bool]byte{true: 'B', false: 'A'}[text[at] == 'A']
	must.Do(t, os.WriteFile(segment, text, 0o600))
	bad := *chittest.VerifyPath(t, h.Log(), chit.Options{}).Chain.BrokenAt
	b.open(writeReport(t, h.Log(), 1))
	b.do(chromedp.SendKeys(chromedp.CSS("#search"), "no such thing"), chromedp.Click(chromedp.CSS("#first-bad")))
	b.holds(`$("h1").textContent == "Invalid"`, number("total", bad), fmt.Sprintf(`$(":target") == $("#e%d.bad")`, bad),
		`$(".bad").offsetHeight && $(".bad").getBoundingClientRect().top > 0 && $(".bad").getBoundingClientRect().bottom < innerHeight`,
		`$$(".bad ~ tr").every(row => row.className == "unverified")`)
	b.askedOnlyFor(2)
}

func TestALargeReportSummarisesAndSaysSo(t *testing.T) {
	h := audittest.New(t)
	wide := strings.Repeat(`"`, 256)
	var waits []func() (gate.Answer, error)
	for range 5200 {
		waits = append(waits, h.Gate().Submit(t.Context(), gate.Request{ID: wide, Tool: wide[1:] + "\n"}))
	}
	for _, wait := range waits {
		must.Get(wait())
	}
	html := must.Get(os.ReadFile(writeReport(t, h.Log(), 0)))
	for _, want := range []string{`id="summarised"`, "of 5,201 entries", `id="denied">5,200<`, `id="e0"`, `id="e5200"`} {
		if !bytes.Contains(html, []byte(want)) || len(html) > 5_000_000 {
			t.Errorf("a page of %d bytes, which should hold %s", len(html), want)
		}
	}
}

func TestAReportShowsAMissingFileAsMissing(t *testing.T) {
	h := audittest.New(t)
	for range 3 {
		h.Search(200)
	}
	must.Do(t, os.Remove(must.Get(filepath.Glob(filepath.Join(h.Log(), "*.jsonl")))[1]))
	_, bad, _ := strings.Cut(string(must.Get(os.ReadFile(writeReport(t, h.Log(), 1)))), `class="bad">`)
	if !strings.Contains(bad, ">missing<") || strings.Contains(bad, "<tr") {
		t.Errorf("from the first bad entry on: %.300s", bad)
	}
}

func TestCSVCellsStayText(t *testing.T) {
	h := audittest.New(t)
	cells := [][2]string{
		{"=1+1", "'=1+1"}, {"+1", "'+1"}, {"-2", "'-2"}, {"@SUM(A1)", "'@SUM(A1)"}, {" =1", "' =1"}, {"\t=1", `'\t=1`}, {"＝1", "'＝1"},
		{`"=1`, `'"=1`},
		{"007", "'007"}, {"1e5", "'1e5"}, {"3-4", "'3-4"}, {"a;=1", "a;'=1"}, {"a\r\n=1", `a\r\n=1`}, {"a,=1", "a,=1"}, {"7f3a", "7f3a"},
		{"café", "café"},
	}
	for _, c := range cells {
		h.Ask(c[0], c[0], `{}`)
	}
	out := chittest.Run(t, "", "audit", "export", "--csv", h.Export(false))
	rows := must.Get(csv.NewReader(strings.NewReader(out.Stdout)).ReadAll())
	for i, c := range cells {
		if row := rows[i+1]; row[2] != c[1] || row[3] != c[1] {
			t.Errorf("%q became %q and %q", c[0], row[2], row[3])
		}
	}
}

func TestTheSearchCoversEveryEntryThatIsNotRoutine(t *testing.T) {
	h := audittest.New(t)
	h.Search(1500)
	h.Repeat(6000, chittest.Call("fetch", `{"url":"https://paste.test/"}`))
	h.Search(1500)
	html := string(must.Get(os.ReadFile(writeReport(t, h.Log(), 0))))
	if listed := strings.Count(html, "host refused"); listed != 6000 || !strings.Contains(html, "every one that was not routine") {
		t.Errorf("%d of 6,000 denials are listed", listed)
	}
}
