package verifycli

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/printable"
)

// A Report prints results as they come and works out the exit status.
type Report struct {
	Progress *ui.Progress

	flags    *Flags
	cmd      *cobra.Command
	w        *promptWriter
	encoded  bytes.Buffer
	terminal bool
	first    chit.Result // held back until it is known whether it is alone
	total    int
	signers  signers

	verified, unproven, invalid, unjudged int
}

// NewReport starts a command's output.
func (f *Flags) NewReport(cmd *cobra.Command) *Report {
	return &Report{
		Progress: ui.NewProgress(cmd, "checked"), flags: f, cmd: cmd,
		w: newPromptWriter(cmd.OutOrStdout()), terminal: ui.IsTerminal(cmd.OutOrStdout()),
	}
}

// Add takes the next result.
func (p *Report) Add(r *chit.Result) error {
	p.total++
	switch {
	case !r.Judged():
		p.unjudged++
	case r.Status == chit.Verified:
		p.verified++
		p.signers.add(r)
	case r.Status == chit.Unproven:
		p.unproven++
	default:
		p.invalid++
	}
	switch {
	case p.flags.json:
		p.encoded.Reset()
		if err := r.WriteJSON(&p.encoded); err != nil {
			return err
		}
		if err := printable.JSONLine(p.w, p.encoded.Bytes()); err != nil {
			return err
		}
	case p.flags.list:
		p.listLine(r)
	case p.total == 1:
		p.first = *r
	default:
		if p.total == 2 {
			p.brief(&p.first)
		}
		p.brief(r)
	}
	if p.terminal && (p.flags.json || p.flags.list || r.Status != chit.Verified || p.total == 2) {
		p.Progress.Clear()
		return p.w.Flush()
	}
	return nil
}

// Close ends the output. Its error is the exit status.
func (p *Report) Close(skipped int) error {
	p.Progress.Clear()
	switch {
	case p.flags.json || p.flags.list:
		if skipped > 0 {
			ui.Say(p.cmd, "%s", skippedText(skipped))
		}
	case p.total == 1:
		p.describe(&p.first)
		if skipped > 0 {
			fmt.Fprintln(p.w, skippedText(skipped))
		}
	default:
		p.summary(skipped)
	}
	err := p.w.Flush()
	switch {
	case err != nil:
		return err
	case p.invalid > 0:
		return ui.ExitRefused
	case p.unjudged > 0:
		return ui.ExitUsage
	case p.unproven > 0 && !p.flags.allowUnproven:
		return ui.ExitUnproven
	}
	return nil
}

func skippedText(n int) string {
	if n == 1 {
		return "1 other file skipped"
	}
	return fmt.Sprintf("%d other files skipped", n)
}

func (p *Report) summary(skipped int) {
	fmt.Fprintf(p.w, "%d artifacts: %d verified, %d unproven, %d invalid", p.total, p.verified, p.unproven, p.invalid)
	if p.unjudged > 0 {
		fmt.Fprintf(p.w, ", %d unreadable or unrecognized", p.unjudged)
	}
	if skipped > 0 {
		fmt.Fprintf(p.w, "; %s", skippedText(skipped))
	}
	fmt.Fprintln(p.w)
	p.list("signed by", p.signers.lines())
}

func heading(r *chit.Result, located bool) string {
	word := strings.ToUpper(string(r.Status))
	if !r.Judged() {
		word = "UNRECOGNIZED"
		if r.Errors[0].Code == check.CodeUnreadable {
			word = "UNREADABLE"
		}
	}
	text := fmt.Sprintf("%s (%s) %s", word, r.Type, printable.Safe(r.Source))
	if located && r.Line > 0 {
		text += fmt.Sprintf(":%d", r.Line)
	}
	if located && r.Element > 0 {
		text += fmt.Sprintf(" (element %d)", r.Element)
	}
	return text
}

func (p *Report) line(label, text string) {
	fmt.Fprintf(p.w, "  %-13s %s\n", printable.Safe(label), printable.Clip(text, 400))
}

// list labels only the first of its lines.
func (p *Report) list(label string, texts []string) {
	for _, text := range texts {
		p.line(label, text)
		label = ""
	}
}

func (p *Report) problems(r *chit.Result) {
	list := func(label string, problems []chit.Problem) {
		for i, problem := range problems {
			p.line(label, problem.String())
			if problem.Hint != "" && (i+1 == len(problems) || problems[i+1].Hint != problem.Hint) {
				p.line("what to do", problem.Hint)
			}
		}
	}
	list("why", r.Errors)
	list("not proved", r.Unproven)
}

// brief lists one of many artifacts, unless it is verified.
func (p *Report) brief(r *chit.Result) {
	if r.Status != chit.Verified {
		fmt.Fprintln(p.w, heading(r, true))
		p.problems(r)
	}
}

// describe tells all about a lone artifact. What an invalid one claims is not repeated.
func (p *Report) describe(r *chit.Result) {
	fmt.Fprintln(p.w, heading(r, false))
	if r.Valid {
		for _, fact := range r.Facts {
			p.line(fact.Label, fact.Text)
		}
	}
	p.problems(r)
	if r.Valid {
		p.list("not checked", r.Unchecked)
	}
}
