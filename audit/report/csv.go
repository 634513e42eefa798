package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/printable"
)

// A CSV writes a log's decisions, one to a row.
type CSV struct {
	Rows int
	w    *csv.Writer
}

// NewCSV starts with the row of names.
func NewCSV(w io.Writer) *CSV {
	t := &CSV{w: csv.NewWriter(w)}
	t.w.UseCRLF = true
	_ = t.w.Write([]string{ // Flush reports it
		"entry", "time", "id", "tool", "decision", "risk", "reason", "amount_micro", "counterparty", "grant", "approval",
		"sender", "session", "sensitivity", "path", "host", "policy", "args_hash", "approvers", "amount_usd", "command_rule",
	})
	return t
}

// Add is a Visit for a replay.
func (t *CSV) Add(r *audit.Entry, s *governance.State) {
	if c := r.Call; c != nil {
		t.write(r, s, c, c.Risk.String(), c.Sensitivity.String())
	}
}

// AddAnswer is a Visit that writes people's answers, with approved or denied as the decision, in place of the gate's decisions.
func (t *CSV) AddAnswer(r *audit.Entry, s *governance.State) {
	if r.Answer() == "" {
		return
	}
	about, doc := r.About(), canon.Value(r.Document).Doc()
	var c governance.Call
	c.Tool = about.Tool
	c.Session = about.Session
	c.ArgsHash = about.ArgsHash
	c.Decision = governance.Decision(r.Answer())
	if r.Outcome != nil {
		c.Reason = "host_prompt"
		t.write(r, s, &c, "", "")
		return
	}
	c.Approval = doc.Text("approval_id")
	t.write(r, s, &c, identity.Band(doc.Int("risk_level")).String(), "")
}

func (t *CSV) write(r *audit.Entry, s *governance.State, c *governance.Call, risk, sensitivity string) {
	var micro, usd string
	if r.Amount() > 0 {
		micro = strconv.FormatInt(r.Amount(), 10)
		usd = strings.TrimPrefix(money.Dollars(r.Amount()), "$")
	}
	t.Rows++
	_ = t.w.Write([]string{
		strconv.FormatInt(r.Index, 10), time.UnixMilli(r.Time()).UTC().Format("2006-01-02T15:04:05.000Z"), cell(r.ID), cell(c.Tool),
		cell(string(c.Decision)), risk, cell(string(c.Reason)), micro, cell(c.Counterparty), cell(c.Grant), cell(c.Approval),
		cell(c.Sender), cell(c.Session), sensitivity, cell(c.Path), cell(c.Host), strconv.FormatInt(s.Governance.Serial, 10),
		cell(c.ArgsHash), cell(strings.Join(r.Approvers(), ", ")), usd, cell(c.Command),
	})
}

// Flush ends the table, and reports any failure to write it.
func (t *CSV) Flush() error {
	t.w.Flush()
	return t.w.Error()
}

// cell puts an apostrophe before text that a spreadsheet would run as a formula
// or read as a number, and after a semicolon, at which some locales split.
func cell(text string) string {
	parts := strings.Split(printable.Safe(text), ";")
	for i, part := range parts {
		first, _ := utf8.DecodeRuneInString(part)
		wordy := strings.ContainsFunc(part, func(r rune) bool { return unicode.IsLetter(r) && r != 'e' && r != 'E' })
		if part != "" && !unicode.IsLetter(first) && first != '/' && (!unicode.IsDigit(first) || !wordy) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
