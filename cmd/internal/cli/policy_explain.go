package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) policyExplainCommand() *cobra.Command {
	var from origin
	var at ui.Time
	var draftFile string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain [TOOL [ARGS]]",
		Short: "Say what the gate would answer and why, recording nothing",
		Long: `Say what the gate would answer to a call of TOOL with the JSON arguments ARGS, or
to each request on standard input, and show the rule that decides it. Nothing is
recorded or used up, but each request meets the sensitivities, rates and spending
that those before it would have led to. The exit status is that of ` + "`chit gate`.",
		Example: `  chit policy explain pay '{"to":"acme","amount_micro":250000}'` +
			"\n  chit policy explain --policy draft.yaml < requests.jsonl",
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			view, source, err := g.viewWithSource(cmd, draftFile)
			if err != nil {
				return err
			}
			var total tally
			explain := func(r gate.Request) error {
				from.stamp(&r, workingDir())
				answer, err := view.Rehearse(r, cmp.Or(at.Time, time.Now()))
				if err != nil {
					return err
				}
				total.add(answer, nil)
				return source.explain(answer).print(cmd, r.Tool, asJSON)
			}
			if len(args) > 0 {
				r := gate.Request{Tool: args[0], Args: []byte("{}")}
				if len(args) == 2 {
					r.Args = []byte(args[1])
				}
				err = explain(r)
			} else {
				err = eachLine(cmd, "request", func(number int, line []byte) error {
					var r gate.Request
					if err := decodeLine(number, line, &r, requestMembers); err != nil {
						return err
					}
					return explain(r)
				})
			}
			return cmp.Or(err, total.exit())
		},
	}
	from.flags(cmd)
	cmd.Flags().Var(&at, "at", "decide as of this time (default now)")
	cmd.Flags().StringVar(&draftFile, "policy", "", "decide under the draft in `FILE` instead of the sealed policy")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// A policySource is the YAML in which to look up a rule. The zero policySource finds none.
type policySource struct {
	path     string
	lines    []string
	policy   *policy.Policy
	unsealed []policy.Change // where the YAML is not what decides
}

func newPolicySource(path string, text []byte, p *policy.Policy) policySource {
	return policySource{path: path, lines: strings.Split(string(text), "\n"), policy: p}
}

// viewWithSource gives the home's view, under a draft if one is named, and the YAML of the policy that it decides by.
func (g *globals) viewWithSource(cmd *cobra.Command, draftFile string) (*gate.View, policySource, error) {
	var source policySource
	var named []string
	if draftFile != "" {
		named = []string{draftFile}
	}
	path, text, err := g.readDraft(cmd, named)
	if err == nil {
		source.policy, err = verifycli.ParsePolicy(path, text)
	}
	if err != nil && draftFile != "" {
		return nil, source, err
	}
	view, viewErr := g.view(cmd)
	if viewErr != nil || err != nil { // the sealed policy decides, whatever has become of its YAML
		return view, policySource{}, viewErr
	}
	source = newPolicySource(path, text, source.policy)
	if draftFile != "" {
		view.Adopt(source.policy)
		return view, source, nil
	}
	source.unsealed, err = policy.Diff(&view.State.Governance.Policy, source.policy, view.Pseudonyms.Sender)
	return view, source, err
}

// An explanation is an answer with the place of its rule.
type explanation struct {
	gate.Answer
	File string `json:"file,omitzero"`
	Line int    `json:"line,omitzero"`
	text string
}

func (s *policySource) explain(answer gate.Answer) *explanation {
	answer.Message = cmp.Or(answer.Message, answer.Reason.Explain())
	if answer.Grant != "" {
		answer.Message += ": " + answer.Grant
	}
	e := &explanation{Answer: answer}
	edited := func(c policy.Change) bool { return strings.HasPrefix(answer.Rule+".", c.Key+".") }
	if s.policy == nil || slices.ContainsFunc(s.unsealed, edited) {
		return e
	}
	if line := s.policy.Line(answer.Rule); line > 0 {
		e.File, e.Line = s.path, line
	}
	if e.Line > 0 && e.Line <= len(s.lines) {
		e.text = strings.TrimSpace(s.lines[e.Line-1])
	}
	return e
}

// place gives the line that shows the rule, or nothing.
func (e *explanation) place() string {
	switch {
	case e.Rule == "":
		return ""
	case e.Line == 0:
		return fmt.Sprintf("  rule %s\n", printable.Safe(e.Rule))
	}
	return fmt.Sprintf("  rule %s, line %d of %s: %s\n", printable.Safe(e.Rule), e.Line, printable.Safe(e.File), printable.Clip(e.text, 200))
}

func (e *explanation) print(cmd *cobra.Command, tool string, asJSON bool) error {
	if asJSON {
		return printable.JSON(cmd.OutOrStdout(), e)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s %s (%s, %s): %s\n",
		e.Decision, printable.Safe(tool), e.Risk, e.Reason, printable.Safe(e.Message))
	fmt.Fprint(cmd.ErrOrStderr(), e.place()) // so that each request has one line of output
	return err
}
