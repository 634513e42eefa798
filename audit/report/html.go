package report

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"strconv"
	"strings"
	"time"

	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/printable"
)

// A page is one rendering of a report. It does without html/template, which
// would cost every run of chit start-up time and keep the linker from dropping unused methods.
type page struct {
	*Report
	out      *bytes.Buffer
	share    int            // the lists are cut to one part in this many
	notables int            // at most this many entries that are not routine are listed, from each end
	listed   map[int64]bool // the entries that the table has
}

// markup is a format that only a constant converts to by itself, so no text from a log can become one.
type markup string

// printf is the one way that anything but a constant reaches the page. A string is
// escaped, an int64 gets commas, and only other numbers pass as they are.
func (p *page) printf(format markup, args ...any) {
	for i, arg := range args {
		switch v := arg.(type) {
		case int, float64:
		case int64:
			args[i] = withCommas(v)
		default:
			args[i] = html.EscapeString(printable.Clip(fmt.Sprint(v), maxText))
		}
	}
	fmt.Fprintf(p.out, string(format), args...)
}

const maxText = 400

// clip lets go of a long text, keeping enough that the page still marks it as cut.
func clip(text string) string {
	if len(text) > 4*maxText {
		return strings.Clone(text[:4*maxText+4])
	}
	return text
}

func withCommas(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && n > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func plural(n int64, noun string) string {
	return withCommas(n) + " " + printable.Plural(n, noun)
}

func dollars(micro int64) string {
	_, fraction, _ := strings.Cut(money.Dollars(micro), ".")
	return "$" + withCommas(micro/1e6) + "." + fraction
}

func formatTime(ms int64) string {
	if ms == 0 {
		return ""
	}
	return time.UnixMilli(ms).UTC().Format(time.DateTime)
}

// cspHash names a style or a script in a content security policy.
func cspHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (p *page) section(id, title, remark string) {
	p.printf(`<section id="%s"><header><h2>%s</h2><p>%s</p></header>`, id, title, remark)
}

// head starts a table's body after its column names. A leading > aligns one to the right.
func (p *page) head(names ...string) {
	p.printf(`<thead><tr>`)
	for _, name := range names {
		if name, right := strings.CutPrefix(name, ">"); right {
			p.printf(`<th class="n">%s`, name)
		} else {
			p.printf(`<th>%s`, name)
		}
	}
	p.printf(`</thead><tbody>`)
}

// word shows an event's name with a shape as well as a colour.
func (p *page) word(word string) {
	class := "other"
	switch word {
	case "allow", "approved":
		class = "allow"
	case "ask":
		class = "ask"
	case "deny", "denied", "failed":
		class = "deny"
	}
	p.printf(`<span class="word %s">%s</span>`, class, word)
}

// place starts a row with an entry's number, as a link if the table has it, and its time.
func (p *page) place(at place) {
	if p.listed[at.index] {
		p.printf(`<tr><td class="n"><a href="#e%d">%d</a>`, int(at.index), int(at.index))
	} else {
		p.printf(`<tr><td class="n">%d`, int(at.index))
	}
	p.printf(`<td class="t">%s`, formatTime(at.time))
}

// list writes one of the smaller tables, and says if it leaves anything out.
func list[T any](p *page, s *sample[T], none string, item func(T), names ...string) {
	if s.count == 0 {
		p.printf(`<p class="none">%s</p>`, none)
		return
	}
	items := s.ends(max(maxListed/2/p.share, 1))
	p.printf(`<div class="scroll short" tabindex="0"><table>`)
	p.head(append([]string{">Entry", "Time (UTC)"}, names...)...)
	for _, each := range items {
		item(each)
	}
	p.printf(`</tbody></table></div>`)
	if len(items) < s.count {
		p.printf(`<p class="aside"><b>Summarised.</b> The first and the latest %d of %s are listed.</p>`, len(items)/2, int64(s.count))
	}
}
