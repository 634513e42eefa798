//go:build !race

package main

import (
	"context"
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/webtest"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this `folder`")

// A tab is verify.html, opened from disk in headless Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

func openPage(t *testing.T) *tab {
	page := built(t, "verify.html")
	// With no process of its own for it, a test can reach into the report's frame.
	b := &tab{t, webtest.NewTab(t, chromedp.Flag("disable-features", "IsolateSandboxedIframes"), chromedp.Flag("hide-scrollbars", true))}
	b.do(chromedp.Navigate("file:///" + strings.TrimPrefix(filepath.ToSlash(page), "/")))
	return b
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	must.Do(b, chromedp.Do(b.ctx, actions...))
}

// evaluate gives an expression's value, and waits for it if it is a promise.
func evaluate[T any](b *tab, expression string) T {
	b.Helper()
	const helpers = `const $ = s => document.querySelector(s), $$ = (s, from = document) => [...from.querySelectorAll(s)];`
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T]("{"+helpers+expression+"}", chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (b *tab) holds(expressions ...string) {
	b.Helper()
	for _, expression := range expressions {
		if !evaluate[bool](b, "Boolean("+expression+")") {
			b.Errorf("not so: %s", expression)
		}
	}
}

// verdict waits for an answer, and gives its heading.
func (b *tab) verdict() string {
	b.Helper()
	return evaluate[string](b, `new Promise(resolve => {
		const look = () => $("#answer h2") ? resolve($("#answer h2").textContent) : setTimeout(look, 2);
		look();
	})`)
}

// says requires a verdict, and some text on the page.
func (b *tab) says(verdict string, parts ...string) {
	b.Helper()
	got := b.verdict()
	text := evaluate[string](b, `$("#answer").textContent + $("#cards").textContent`)
	if got != verdict {
		b.Fatalf("want %s, got %s", verdict, text)
	}
	must.Contain(b, text, parts...)
}

// clear takes the answer away as typing does, so that the next one is known to be new.
func (b *tab) clear() { b.holds(`$("#text").dispatchEvent(new InputEvent("input"))`) }

func (b *tab) choose(field string, paths ...string) {
	b.Helper()
	b.do(chromedp.SetUploadFiles(chromedp.CSS(field), paths))
}

// drop drags files and folders from the desktop onto the page.
func (b *tab) drop(paths ...string) {
	b.Helper()
	b.clear()
	data := &input.DragData{Items: []*input.DragDataItem{}, Files: paths, DragOperationsMask: 1}
	// A simulated drag is not acknowledged by the page, so one that never arrives is made again.
	for range 5 {
		b.holds(`window.dropped = new Promise(resolve => addEventListener("drop", () => resolve(true), {once: true}))`)
		for _, step := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
			must.Get(chromedp.Call(b.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: step, X: 10, Y: 10, Data: data}))
		}
		if evaluate[bool](b, `Promise.race([window.dropped, new Promise(resolve => setTimeout(resolve, 5000, false))])`) {
			return
		}
	}
	b.Fatal("the page saw no drop")
}

// pin fills in one of the fields, as leaving it after typing does.
func (b *tab) pin(name, value string) {
	b.Helper()
	evaluate[bool](b, `const field = $("[name=`+name+`]"); field.value = "`+value+`";
		["input", "change"].every(type => field.dispatchEvent(new Event(type, {bubbles: true})))`)
}

// look requires that nothing is wider than the screen, and takes a picture if asked to.
func (b *tab) look(name string, width int64, scheme string) {
	b.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	must.Get(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
	b.do(chromedp.EmulateViewport(width, 700))
	b.holds(`document.documentElement.scrollWidth <= innerWidth`)
	if *screenshots != "" {
		must.Write(b, filepath.Join(*screenshots, name+".png"), must.Get(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))))
	}
}
