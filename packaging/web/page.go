package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/report"
	"github.com/chit/chit/packaging/internal/tool"
	"github.com/chit/chit/spec"
)

// maxPageSize keeps the page small enough to send by mail.
const maxPageSize = 8_000_000

func (b *build) page() (string, error) {
	packed, err := tool.Compress(b.wasm)
	if err != nil {
		return "", err
	}
	reportStyle, reportScript, err := reportSources()
	if err != nil {
		return "", err
	}
	style, script := source("page/style.css"), source("page/results.js")+source("page/page.js")
	// The worker and the report's frame have no address of their own, and so are under this policy too.
	policy := fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; worker-src blob:; "+
		"style-src %s %s; script-src 'wasm-unsafe-eval' %s %s", hash(style), reportStyle, hash(script), reportScript)
	encode := base64.StdEncoding.EncodeToString
	page := strings.NewReplacer(
		"{{policy}}", policy,
		"{{style}}", style,
		"{{script}}", script,
		"{{version}}", b.version,
		"{{notices}}", html.EscapeString(string(b.license)+"\n"+string(b.notices)),
		"{{example}}", encode(spec.ExampleReceipt),
		"{{worker}}", encode([]byte(b.engine+source("page/worker.js"))),
		"{{wasm}}", base128(packed),
	).Replace(source("page/verify.html"))
	if len(page) >= maxPageSize {
		return "", fmt.Errorf("verify.html would take %d bytes, and must stay under %d; link less", len(page), maxPageSize)
	}
	return page, nil
}

// base128 spells data in characters of seven bits, which saves a megabyte on base64.
// The few that HTML or a change of line ends would alter are moved up by 256.
func base128(data []byte) string {
	var text strings.Builder
	put := func(digit rune) {
		if strings.ContainsRune("\x00\r\n<", digit) {
			digit += 256
		}
		text.WriteRune(digit)
	}
	var held rune
	bits := 0
	for _, b := range data {
		held, bits = (held<<8|rune(b))&0xffff, bits+8
		for ; bits >= 7; bits -= 7 {
			put(held >> (bits - 7) & 0x7f)
		}
	}
	if bits > 0 {
		put(held << (7 - bits) & 0x7f)
	}
	return text.String()
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// reportSources gives what a report's own policy allows, which is the same for every log.
func reportSources() (style, script string, err error) {
	empty := report.New(nil, func(audit.ReplayOptions) (chit.Result, *audit.Totals) {
		return chit.Result{Status: chit.Invalid, Errors: []chit.Problem{{}}}, nil
	})
	var page strings.Builder
	if err := empty.WriteHTML(&page); err != nil {
		return "", "", err
	}
	found := regexp.MustCompile(`style-src ([^;"]+); script-src ([^;"]+)`).FindStringSubmatch(html.UnescapeString(page.String()))
	if found == nil {
		return "", "", fmt.Errorf("the report states no policy for its style and script: %.400s", &page)
	}
	return found[1], found[2], nil
}
