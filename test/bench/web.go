package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"
)

func init() { suite("web", webSuite) }

// webSuite times verify.html in Chromium, from choosing a bundle to its verdict, report included.
func webSuite(b *Bench) {
	build := exec.Command("go", "run", "./packaging/web", b.Dir)
	build.Stderr = os.Stderr
	must(build.Run())
	ctx, stop := chromedp.NewExecAllocator(context.Background(), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		chromedp.Env("DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent"), chromedp.WSURLReadTimeout(time.Minute))
	defer stop()
	ctx, stop = chromedp.NewContext(ctx)
	defer stop()

	n := b.N(10_000)
	for _, commit := range []int{64, 1} {
		home := b.Path(fmt.Sprint("home", commit))
		bundle := b.Path(fmt.Sprint("bundle", commit, ".zip"))
		lengthen(home, b.gateHome(home, 20), n, commit)
		b.Once(b.Chit("audit", "export", "--home", home, "-o", bundle))
		replay := b.ChitVerify("replay", bundle)
		replay.Env = append(replay.Env, "GOMAXPROCS=1")

		// The example shows that the page has started, which is not timed.
		must(chromedp.Do(ctx, chromedp.Navigate("file://"+filepath.ToSlash(b.Path("verify.html")))))
		timePage(ctx, chromedp.Click(chromedp.CSS("#example")), ".verified")
		usage := timePage(ctx, chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{bundle}), ".verified iframe")
		b.Report(Row{
			Name: fmt.Sprintf("`verify.html`, a bundle of %d entries in commits of %d", n, commit), Usage: usage, Count: n,
			Base: b.Time(replay), Against: "`chit-verify replay` on one core", Within: 15,
		})
	}
}

// timePage times a step until the page has an element. The CPU time is that of every renderer.
func timePage(ctx context.Context, step chromedp.Action[chromedp.Void], selector string) Usage {
	cpu := func() (sum time.Duration) {
		for _, process := range got(chromedp.CallBrowser(ctx, systeminfo.GetProcessInfo, struct{}{})).ProcessInfo {
			if process.Type == "renderer" {
				sum += time.Duration(process.CPUTime * float64(time.Second))
			}
		}
		return sum
	}
	before, start := cpu(), time.Now()
	must(chromedp.Do(ctx, step))
	const wait = `new Promise(resolve => {
		const look = () => document.querySelector(%q) && resolve(true);
		new MutationObserver(look).observe(document.getElementById("cards"), {childList: true});
		look();
	})`
	limited, stop := context.WithTimeout(ctx, 2*time.Minute)
	defer stop()
	got(chromedp.Run(limited, chromedp.Evaluate[bool](fmt.Sprintf(wait, selector), chromedp.EvalAwaitPromise)))
	return Usage{Wall: time.Since(start), CPU: cpu() - before}
}
