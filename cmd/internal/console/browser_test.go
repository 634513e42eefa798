package console

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/webtest"
)

// A phone is Chromium at a phone's width, with a virtual authenticator.
type phone struct {
	*testing.T
	ctx context.Context
}

func newPhone(t *testing.T) *phone {
	p := &phone{t, webtest.NewTab(t)}
	p.do(chromedp.EmulateViewport(390, 760, chromedp.EmulateMobile))
	must.Get(chromedp.Call(p.ctx, webauthn.Enable, webauthn.EnableParams{}))
	must.Get(chromedp.Call(p.ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{
		Options: &webauthn.VirtualAuthenticatorOptions{
			Protocol: "ctap2", Transport: "internal",
			HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
		},
	}))
	return p
}

func (p *phone) do(actions ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	must.Do(p, chromedp.Do(p.ctx, actions...))
}

func (p *phone) eval(expression string) string {
	text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")")) // it fails while a page loads
	return text
}

// sees waits until the page shows each text.
func (p *phone) sees(texts ...string) {
	p.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for _, want := range texts {
		for !strings.Contains(p.eval("document.body.innerText"), want) {
			if time.Now().After(deadline) {
				p.Fatalf("the page lacks %q:\n%s", want, p.eval("document.body.innerText"))
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// press uses the keyboard alone to reach a button or link, and to work it.
func (p *phone) press(label string) {
	p.Helper()
	p.sees(label)
	for range 30 {
		p.do(chromedp.KeyEvent("\t"))
		if strings.HasPrefix(p.eval("document.querySelector('a:focus, button:focus')?.innerText"), label) {
			p.do(chromedp.KeyEvent("\r"))
			return
		}
	}
	p.Fatalf("the keyboard cannot reach %q", label)
}

// fits requires the page to need no sideways scrolling. With CHIT_SCREENSHOTS=DIR it leaves pictures there.
func (p *phone) fits(name string) {
	p.Helper()
	if width := p.eval("document.documentElement.scrollWidth"); width != "390" {
		p.Errorf("%s is %s pixels wide", name, width)
	}
	dir := os.Getenv("CHIT_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		must.Get(chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
		must.Write(p, filepath.Join(dir, name+"-"+scheme+".png"), string(must.Get(chromedp.Run(p.ctx, chromedp.FullScreenshot(100)))))
	}
}

func TestFromInvitationToReplayInABrowser(t *testing.T) {
	h := chittest.Init(t, testPolicy+"senders: {support-bot: owner}\n") // first, since building chit can outlast a browser
	p := newPhone(t)
	requests := chromedp.Events(p.ctx, network.RequestWillBeSent)
	h.StartDaemon("--console", "127.0.0.1:0")
	link := strings.TrimSpace(h.OK("", "approver", "invite", "ana"))
	origin, _, _ := strings.Cut(link, "/invite")

	p.do(chromedp.Navigate(link))
	p.press("Create a passkey")
	p.sees("Read this code")
	p.fits("code")
	h.OK("", "approver", "add", "ana", "--max-amount", "500", "--code", p.eval("document.querySelector('.code').innerText"))
	p.do(chromedp.Navigate(link))
	p.sees("has been used")

	refund := gate.Request{Tool: "refund", Sender: "support-bot", Session: "ticket-4471", Args: []byte(
		`{"cents":18450,"customer":"cus_8Hq2","order":{"id":"A-20931","items":["kettle"]},"reason":"Arrived cracked; photo on the ticket."}`)}
	p.do(chromedp.Navigate(origin + "/calls/" + h.Decide(refund).Approval))
	p.press("Sign in with a passkey")
	p.sees("$184.50", "support-bot", "Arrived cracked", "Why it waits")
	p.fits("call")
	p.press("Approve")
	p.sees("It can now run")
	h.Expect(refund, "allow approved")

	p.press("All waiting calls")
	p.sees("Nothing waits", "$184.50 of $2000.00", "by ana")
	hostile := chittest.Call("deploy", `{"<b>to":"</dd><img src=/bait onerror=hit=1><script>hit=1</script>",`+
		`"file":"report\u202efdp.exe\u200b","long":"`+strings.Repeat("W", 150)+`","n":12345678901234567890,`+
		`"s":"two\nlines  ","swap":"\u05d0 100 > 200 \u05d1"}`)
	h.Decide(hostile)
	h.Decide(chittest.Call("refund", `{"cents":90000,"customer":"c2"}`))
	p.sees("$900.00", "Executes")
	p.fits("overview")
	p.press("deploy")
	p.sees("<img src=/bait", "reportU+202Efdp.exeU+200B", "12345678901234567890", "invisible or reordering")
	p.fits("hostile")
	if got := p.eval("[window.hit, document.querySelectorAll('main img, main script, dt b').length]"); got != ",0" {
		t.Errorf("the arguments became markup: %s", got)
	}
	const inOrder = `(() => {
		const [a, b] = document.querySelectorAll('dd bdi bdi')
		return a.offsetLeft < b.offsetLeft && document.querySelectorAll('.break').length
	})()`
	if got := p.eval(inOrder); got != "1" {
		t.Errorf("right-to-left letters reorder a value, or a line break is not marked: %s", got)
	}
	p.press("Deny")
	p.sees("It will not run")
	h.Expect(hostile, "deny owner_denied")

	p.press("All waiting calls")
	p.press("refund")
	p.sees("You cannot approve this: ana may approve up to $500.00")
	p.press("All waiting calls")
	p.sees("Disarm the gate")
	p.eval("window.confirm = () => true")
	p.press("Disarm the gate")
	p.sees("The gate is disarmed")
	h.OK("", "approver", "remove", "ana")
	p.sees("The owner has removed", "Sign in with a passkey")

	if totals := h.ExpectReplay(); totals.Approvals != 2 || totals.ApprovedSpend != 184_500_000 {
		t.Errorf("the replay found %+v", totals)
	}
	p.do(chromedp.Navigate(origin + "/?end"))
	for sent, err := range requests {
		must.Do(t, err)
		url := sent.Request.URL
		if url == origin+"/?end" {
			break
		}
		if url != "data:," && !strings.HasPrefix(url, origin+"/") || strings.Contains(url, "bait") {
			t.Errorf("the page asked for %s", url)
		}
	}
}
