package doctor

import (
	"context"
	"fmt"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

const repairAdvice = "run `chit repair`"

func checkGate(ctx context.Context, h *home.Home) []Finding {
	view, err := h.View(ctx)
	if err != nil {
		return []Finding{Problem(repairAdvice, "the gate would not start: %v", err)}
	}
	s := view.State
	found := []Finding{OK("policy %d is sealed and in force", s.Governance.Serial)}
	for _, name := range s.Governance.OlderPresets() {
		found = append(found, Warning("run `chit policy check` to see what is new, and `chit policy seal`",
			"the sealed copy of the preset %s is older than this program's", name))
	}
	found = append(found, checkDraft(h.Dir.Path(homedir.DraftFile), view)...)
	found = append(found, needRepair(h.CheckFiles(ctx, s.Governance))...)
	if s.Disarmed {
		found = append(found, Warning("run `chit arm`", "the gate is disarmed"))
	}
	if view.ClockBehind(h.Now()) {
		found = append(found, Problem("set the clock right or, if it was ahead before, run `chit clock reset`",
			"the clock is behind the log's time, %s, so no grant or approval counts", check.Time(s.Clock)))
	}
	return found
}

func checkDraft(path string, view *gate.View) []Finding {
	draft, err := readDraft(path)
	if err != nil {
		return []Finding{Warning("correct it before the next `chit policy seal`", "%v", err)}
	}
	changes, _ := policy.Diff(&view.State.Governance.Policy, draft, view.Pseudonyms.Sender) // both have been parsed, so both encode
	if len(changes) == 0 {
		return nil
	}
	return []Finding{Warning("run `chit policy check` to see them, and `chit policy seal`",
		"%s has %s not in force", homedir.DraftFile, printable.Count(len(changes), "change"))}
}

func readDraft(path string) (*policy.Policy, error) {
	text, err := split.ReadFile(path)
	if err != nil {
		return nil, err
	}
	draft, err := policy.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return draft, nil
}

// checkLog replays all of the log, of which a gate reads only the end.
func checkLog(dir homedir.Dir, progress func(int)) []Finding {
	if !homedir.Exists(dir.Path(homedir.LogDir)) {
		return []Finding{Problem(repairAdvice, "%s is missing", dir.Path(homedir.LogDir))}
	}
	log, err := audit.Read(audit.Folder(dir.Path(homedir.LogDir)), audit.ReadOptions{Replay: true, Progress: progress})
	if err != nil {
		return []Finding{Problem(repairAdvice, "%s", err)}
	}
	found := []Finding{OK("all %d entries verify and replay", log.Checkpoint.Size)}
	for _, p := range log.Unproven {
		fix := p.Hint
		if p.Code == "entries_lost" { // its hint is for an auditor
			fix = "nothing brings them back; `chit policy seal --new-log` starts a log that can verify, and that tells of the loss"
		}
		found = append(found, Warning(fix, "to an auditor it would be unproven: %s", p))
	}
	return found
}
