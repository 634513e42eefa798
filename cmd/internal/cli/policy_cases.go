package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/printable"
)

// A policyCase is a request with the answer that it should get.
type policyCase struct {
	gate.Request
	Sender string `json:"sender"`
	Expect string `json:"expect"`
	Would  string `json:"would"`
	Reason string `json:"reason"`
}

const caseMembers = "tool and expect, and perhaps args, id, session, sender, would and reason"

// A caseResult is how one line of cases came out.
type caseResult struct {
	Line   int          `json:"line"`
	Tool   string       `json:"tool,omitzero"`
	Expect string       `json:"expect,omitzero"`
	Passed bool         `json:"passed"`
	Answer *explanation `json:"answer,omitzero"`
	Error  string       `json:"error,omitzero"` // why the line is not a case
}

func (g *globals) policyTestCommand() *cobra.Command {
	var draftFile string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "test CASES",
		Short: "Check that a policy gives the answers that you expect",
		Long: `Decide each line of CASES (- for standard input) under a policy, as a new home
would. A case is a request with "expect": allow, ask or deny. It may have a
"sender", and the "reason" and "would" that the answer must have. Each meets the
sensitivities, rates and spending that those before it led to, and no time passes.
With --policy it needs no home. Exit 0 if all pass, and else 1.`,
		Example: `  echo '{"tool":"run_sql","args":{"query":"drop table t"},"expect":"deny"}' > cases.jsonl` +
			"\n  chit policy test cases.jsonl --policy policy.yaml",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var named []string
			if draftFile != "" {
				named = []string{draftFile}
			}
			path, text, err := g.readDraft(cmd, named)
			if err != nil && draftFile == "" {
				return fmt.Errorf("%w; name a policy with --policy", err)
			}
			if err != nil {
				return err
			}
			if args[0] != "-" {
				cases, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer cases.Close()
				cmd.SetIn(cases)
			}
			draft, err := checkDraft(cmd, path, text)
			if err == nil {
				run := caseRun{view: gate.DraftView(draft, g.homePath()), source: newPolicySource(path, text, draft), asJSON: asJSON}
				err = run.all(cmd, args[0])
			}
			if _, isExit := errors.AsType[ui.Exit](err); err != nil && !isExit {
				sayLines(cmd, err)
				return ui.ExitRefused
			}
			return err
		},
	}
	cmd.Flags().StringVar(&draftFile, "policy", "", "test the policy in `FILE` (default the home's policy.yaml)")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// homePath is where the home is or would be. With no such place it is the default's name, which is as good for a path guard.
func (g *globals) homePath() string {
	h, err := home.Open(g.home, home.Options{})
	if err != nil {
		return ".chit"
	}
	return string(h.Dir)
}

// A caseRun decides a file of cases, all at one moment.
type caseRun struct {
	view   *gate.View
	source policySource
	asJSON bool
}

func (r *caseRun) all(cmd *cobra.Command, name string) error {
	now := time.Now()
	passed := 0
	failed := 0
	err := eachLine(cmd, "case", func(number int, line []byte) error {
		result := r.one(number, line, now)
		if result.Passed {
			passed++
		} else {
			failed++
		}
		if r.asJSON {
			return printable.JSON(cmd.OutOrStdout(), result)
		}
		_, err := fmt.Fprint(cmd.OutOrStdout(), result.describe(name))
		return err
	})
	switch {
	case err != nil && passed+failed == 0 && name != "-" && strings.Contains(err.Error(), "standard input"):
		return fmt.Errorf("%s holds no case", name)
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case !r.asJSON:
		fmt.Fprintf(cmd.OutOrStdout(), "%d passed, %d failed\n", passed, failed)
	}
	if failed > 0 {
		return ui.ExitRefused
	}
	return nil
}

func (r *caseRun) one(number int, line []byte, now time.Time) *caseResult {
	var c policyCase
	if err := decodeLine(number, line, &c, caseMembers); err != nil {
		return &caseResult{Line: number, Error: strings.TrimPrefix(err.Error(), fmt.Sprintf("line %d: ", number))}
	}
	result := &caseResult{Line: number, Tool: c.Tool, Expect: strings.ToLower(strings.TrimSpace(c.Expect))}
	expected := governance.Decision(result.Expect)
	if !slices.Contains([]governance.Decision{governance.Allow, governance.Ask, governance.Deny}, expected) {
		result.Error = `"expect" must be allow, ask or deny`
		return result
	}
	c.Request.Sender, c.Dir = c.Sender, workingDir()
	answer, err := r.view.Rehearse(c.Request, now)
	if err != nil {
		result.Error = err.Error()
		return result
	}
	agrees := func(want, got string) bool { return strings.EqualFold(cmp.Or(want, got), got) }
	result.Passed = answer.Decision == expected && agrees(c.Would, string(answer.Would)) && agrees(c.Reason, string(answer.Reason))
	result.Answer = r.source.explain(answer)
	if c.Would != "" {
		result.Expect += ", would " + c.Would
	}
	if c.Reason != "" {
		result.Expect += " (" + c.Reason + ")"
	}
	return result
}

// describe gives the lines for a case that failed, and nothing for one that passed.
func (r *caseResult) describe(file string) string {
	where := fmt.Sprintf("%s: line %d", printable.Safe(file), r.Line)
	switch a := r.Answer; {
	case r.Passed:
		return ""
	case a == nil:
		return fmt.Sprintf("%s: %s\n", where, printable.Safe(r.Error))
	default:
		return fmt.Sprintf("%s: %s: expected %s, got %s (%s, %s): %s\n%s", where, printable.Safe(r.Tool), printable.Safe(r.Expect),
			a.Decision, a.Risk, a.Reason, printable.Safe(a.Message), a.place())
	}
}
