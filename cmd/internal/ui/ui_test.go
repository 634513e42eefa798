package ui_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/printable"
)

func TestSafeEscapesWhatDrivesATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"a\x1b[2J\r\n\t":           `a\x1b[2J\r\n\t`,
		"\u009b\u202e\u2028\x7f":   `\u009b\u202e\u2028\x7f`,
		"\x9b\xed\xa0\xbd":         `\x9b\xed\xa0\xbd`,
		"\"é\" 日本 👩\u200d💻 \ufffd": "\"é\" 日本 👩\u200d💻 \ufffd",
	} {
		if got := printable.Safe(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := printable.Clip("é\nabc", 3); got != `é\na…` {
		t.Errorf("clipped to %q", got)
	}
}

func TestJSONIsSafeToPrintAndKeepsItsValue(t *testing.T) {
	const text = "é\x1b\u009b\u202e\x7f\U000e0041\\"
	var out bytes.Buffer
	var back string
	if err := printable.JSON(&out, text); err != nil {
		t.Fatal(err)
	}
	line := strings.TrimSuffix(out.String(), "\n")
	if err := json.Unmarshal(out.Bytes(), &back); err != nil || back != text || printable.Safe(line) != line {
		t.Errorf("%q reads back as %q, %v", line, back, err)
	}
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	var at ui.Time
	for _, text := range []string{
		"1772323200000", "2026-03-01", "2026/3/1", "2026-03-01t00:00:00z", " 2026-03-01 00:00:00 UTC", "2026-03-01T01:00+01:00",
	} {
		if err := at.Set(text); err != nil || at.UnixMilli() != 1772323200000 {
			t.Errorf("%q: %v, %v", text, at, err)
		}
	}
	for _, text := range []string{"1772323200", "20260301", "01/03/2026", "2026-02-30", "-5", "now", ""} {
		if at.Set(text) == nil {
			t.Errorf("%q was read as %v", text, at)
		}
	}
}
