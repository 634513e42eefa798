package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/receipt"
)

// runArgs are what an approval of `chit run` covers.
type runArgs struct {
	Command []string `json:"command"`
	Program string   `json:"program"` // as found on PATH
	Dir     string   `json:"dir"`
}

func (g *globals) runCommand() *cobra.Command {
	var from origin
	var wait time.Duration
	var tool, receiptFile string
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command if the gate allows it, and record how it ended",
		Long: `Ask the gate, run the command if it is allowed, and record its exit status. To
the policy this is the tool "run": R3_EXECUTE, unless its commands say otherwise.
The exit status is the command's own; if it did not run, 1 for denied and 3 for
awaiting approval.`,
		Example: "  chit run --wait 5m -- make deploy",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, argv []string) error {
			child := exec.Command(argv[0], argv[1:]...)
			if child.Err != nil {
				return child.Err
			}
			r := gate.Request{ID: uuid.NewString(), Tool: policy.RunTool}
			if tool != "" { // under run, so that a command cannot borrow another tool's grant
				r.Tool, r.Floor = r.Tool+"__"+tool, identity.Execute
			}
			from.stamp(&r, workingDir())
			r.Unscreened = true
			args, err := json.Marshal(runArgs{argv, child.Path, r.Dir})
			if err != nil {
				return errors.New("the command's words must be UTF-8, so that the owner can read what is approved")
			}
			r.Args = args
			client, err := g.connect(cmd)
			if err != nil {
				return err
			}
			defer client.Close()
			answer, err := decideOrWait(cmd, client, r, wait)
			if err != nil {
				return err
			}
			if !answer.Allowed() {
				var total tally
				total.add(answer, nil)
				return total.exit()
			}
			status, runErr := runChild(cmd, child)
			o := gate.Outcome{ID: r.ID, Index: answer.Index, Sender: r.Sender, Status: receipt.Completed}
			o.Result = fmt.Appendf(nil, `{"exit_status":%d}`, status)
			if status != 0 {
				o.Status = receipt.Failed
			}
			signed, err := client.Record(context.WithoutCancel(cmd.Context()), o)
			if err != nil {
				return fmt.Errorf("the command ran and exited %d, but that was not recorded: %w", status, err)
			}
			if receiptFile != "" {
				err = os.WriteFile(receiptFile, append(signed, '\n'), 0o644)
			}
			err = errors.Join(runErr, err)
			if err == nil && status != 0 {
				return ui.Exit(status)
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false)
	from.flags(cmd)
	cmd.Flags().DurationVar(&wait, "wait", 0, "wait up to `DURATION` for the owner's approval")
	cmd.Flags().StringVar(&tool, "tool", "", "ask as the tool run__`NAME`, which policies and grants can tell from run")
	cmd.Flags().StringVar(&receiptFile, "receipt", "", "write the signed receipt to `FILE`")
	return cmd
}

// decideOrWait asks, says why if the answer is not allow, and asks again once the owner has answered.
func decideOrWait(cmd *cobra.Command, client gate.Client, r gate.Request, limit time.Duration) (gate.Answer, error) {
	wait, cancel := context.WithTimeout(cmd.Context(), limit)
	defer cancel()
	answer, err := client.Decide(cmd.Context(), r)
	for err == nil && !answer.Allowed() {
		ui.Say(cmd, "%s (%s): %s", answer.Decision, answer.Risk, answer.Message)
		previous := answer.Index
		answer, err = gate.Await(wait, client, r, answer)
		if answer.Index == previous { // it was denied, or the time is up
			break
		}
	}
	return answer, err
}

// runChild outlives the signals that end the child, so that its end is still recorded.
func runChild(cmd *cobra.Command, child *exec.Cmd) (status int, err error) {
	const notStarted, signalled = 126, 128 // as shells report them
	child.Stdin = cmd.InOrStdin()
	child.Stdout = cmd.OutOrStdout()
	child.Stderr = cmd.ErrOrStderr()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return notStarted, err
	}
	go func() {
		for s := range signals {
			// A terminal sends Ctrl-C to the child itself.
			if s != os.Interrupt || !ui.IsTerminal(cmd.InOrStdin()) {
				_ = child.Process.Signal(s)
			}
		}
	}()
	err = child.Wait()
	if child.ProcessState == nil {
		return notStarted, err
	}
	if how, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && how.Signaled() {
		return signalled + int(how.Signal()), nil
	}
	return child.ProcessState.ExitCode(), nil
}
