// Package webtest starts headless Chromium for tests of chit's pages.
package webtest

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/chit/chit/internal/must"
)

// NewTab gives a tab in a browser that can look up no name but localhost, and ends with the test.
func NewTab(t *testing.T, more ...chromedp.ExecAllocatorOption) context.Context {
	must.Have(t, "chromium")
	program := must.Get(exec.LookPath("chromium"))
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1200, 900),
	}
	for _, name := range strings.Fields("headless disable-gpu disable-quic no-first-run disable-background-networking " +
		"disable-component-update disable-sync no-proxy-server") {
		options = append(options, chromedp.Flag(name, true))
	}
	options = append(options, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Env("DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent"))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, append(options, more...)...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return ctx
}
