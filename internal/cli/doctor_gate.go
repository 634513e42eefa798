package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/ui"
	"github.com/chit/chit/internal/verifycli"
)

func checkGate(cmd *cobra.Command, dir homedir.Dir) []finding {
	view, err := gate.Check(cmd.Context(), string(dir))
	if err != nil {
		return []finding{problem("`chit policy seal` signs the policy again and puts back identity files from the log; a damaged log needs a backup, or --new-log",
			"the gate would not start: %v", err)}
	}
	s := view.State
	found := []finding{healthy("policy %d is sealed and in force", s.Governance.Serial)}
	draft, err := verifycli.ReadPolicy(dir.Path(homedir.DraftFile))
	if err != nil {
		found = append(found, warning("correct it before the next `chit policy seal`", "%v", err))
	} else if changes, _ := comparePolicies(&s.Governance.Policy, draft, view.Pseudonyms); len(changes) > 0 {
		found = append(found, warning("run `chit policy check` to see them, and `chit policy seal`", "%s has %d changes that are not in force", homedir.DraftFile, len(changes)))
	}
	if s.Disarmed {
		found = append(found, warning("run `chit arm`", "the gate is disarmed"))
	}
	if view.ClockBehind(time.Now()) {
		found = append(found, problem("set the clock right or, if it was ahead before, run `chit clock reset`",
			"the clock is behind the log's time, %s, so no grant or approval counts", check.Time(s.Clock)))
	}
	return found
}

// checkLog replays all of the log, of which a gate reads only the end.
func checkLog(cmd *cobra.Command, dir homedir.Dir) []finding {
	progress := ui.NewProgress(cmd, "entries replayed")
	defer progress.Clear()
	log, err := audit.Read(audit.Folder(dir.Path(homedir.LogDir)), audit.ReadOptions{Replay: true, Progress: progress.Add})
	if err != nil {
		return []finding{problem(fmt.Sprintf("restore %s from a backup, or start another with `chit policy seal --new-log`", dir.Path(homedir.LogDir)), "%s", err)}
	}
	found := []finding{healthy("all %d entries verify and replay", log.Checkpoint.Size)}
	for _, p := range log.Unproven {
		found = append(found, warning(p.Hint, "to an auditor it would be unproven: %s", p))
	}
	return found
}
