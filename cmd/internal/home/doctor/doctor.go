// Package doctor examines a home or a daemon, and gives what it finds as data. No finding holds a secret.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/hook"
	"github.com/chit/chit/internal/homedir"
)

// A Status is how much a finding matters.
type Status string

// Only a problem stops something from working.
const (
	StatusOK      Status = "ok"
	StatusWarning Status = "warning"
	StatusProblem Status = "problem"
)

// A Finding is one line of a report.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"mend,omitzero"`
}

// OK is a finding that all is well.
func OK(format string, args ...any) Finding {
	return Finding{Status: StatusOK, Detail: fmt.Sprintf(format, args...)}
}

// Warning is a finding that deserves a fix, though everything works.
func Warning(fix, format string, args ...any) Finding {
	return Finding{Status: StatusWarning, Detail: fmt.Sprintf(format, args...), Fix: fix}
}

// Problem is a finding that something does not work.
func Problem(fix, format string, args ...any) Finding {
	return Finding{Status: StatusProblem, Detail: fmt.Sprintf(format, args...), Fix: fix}
}

// A Report is findings in the order of their checks.
type Report []Finding

// Add appends findings under the name of their check.
func (r *Report) Add(check string, findings ...Finding) {
	for _, f := range findings {
		f.Check = check
		*r = append(*r, f)
	}
}

// HasProblem reports whether any finding is a problem.
func (r *Report) HasProblem() bool {
	return slices.ContainsFunc(*r, func(f Finding) bool { return f.Status == StatusProblem })
}

// Options widen the examination of a home. Each may be left out.
type Options struct {
	// Passphrase gives the owner's passphrase. Without it the vault is not opened.
	Passphrase func() (custody.Secret, error)
	// Progress is told of the log's entries as they are replayed.
	Progress func(entries int)
	// Hosts are those whose settings may hold the hook. If there is just one, it must.
	Hosts []*hook.Host
}

// Home examines a home. Beyond finishing a change that a crash interrupted, it changes nothing.
func Home(ctx context.Context, h *home.Home, o Options) (Report, error) {
	var report Report
	// Every other check would fail too, and advise a cure for damage that is not there.
	if _, err := os.ReadDir(string(h.Dir)); errors.Is(err, fs.ErrPermission) {
		report.Add("home", Problem(homedir.WrongUserAdvice, "%v", err))
		return report, nil
	}
	if err := h.Dir.CheckReachable(); err != nil {
		report.Add("home", Problem("do that, and run this again; nothing else was checked", "%v", err))
		return report, nil
	}
	empty, err := h.IsEmpty(ctx)
	if errors.Is(err, homedir.ErrJournal) {
		report.Add("home", Problem(repairAdvice, "%v", err))
		return report, nil
	} else if err != nil {
		return nil, err
	}
	if empty {
		report.Add("home", Problem("run `chit init` or `chit restore`, or name another home with --home", "%s holds no identity", h.Dir))
		return report, nil
	}
	report.Add("home", OK("%s", h.Dir))
	report.Add("permissions", checkPermissions(h)...)
	report.Add("identities", checkIdentities(h.Dir)...)
	report.Add("vault", checkVault(h.Dir, o.Passphrase)...)
	report.Add("agent key", checkAgentKey(h.Dir)...)
	report.Add("set-up", OK(oneUser+"; to check a daemon's set-up, run this with --daemon as the agent's user"))
	report.Add("governance", checkGate(ctx, h)...)
	report.Add("log", checkLog(h.Dir, o.Progress)...)
	report.Add("payloads", checkPayloads(h)...)
	if !report.HasProblem() { // only a sound log can tell
		report.Add("payloads", checkStored(ctx, h, o.Progress)...)
	}
	report.Add("disk", checkDisk(h.Dir))
	report.Add("hook", checkHooks(o.Hosts)...)
	report.putVaultFirst()
	return report, nil
}

// putVaultFirst says in which order to mend a home that has lost its vault, which a repair needs.
func (r *Report) putVaultFirst() {
	if !slices.ContainsFunc(*r, func(f Finding) bool { return f.Fix == restoreAdvice }) {
		return
	}
	for i, f := range *r {
		if f.Fix == repairAdvice {
			(*r)[i].Fix = "first get the vault back, as above, and then " + repairAdvice
		}
	}
}

func checkHooks(hosts []*hook.Host) (found []Finding) {
	for _, host := range hosts {
		install := "run `chit hook install --host " + host.Name
		for _, path := range host.SettingsFiles(".") {
			found = append(found, checkSettings(host, path, install)...)
		}
		if len(hosts) == 1 && found == nil {
			found = append(found, Problem(install+"`", "it is not installed for %s", host.Title))
		}
	}
	return found
}

func checkSettings(host *hook.Host, path, install string) []Finding {
	installed, err := host.Check(path)
	switch {
	case installed && err != nil:
		return []Finding{Problem(install+" --settings "+path+"`", "%v", err)}
	case err != nil:
		return []Finding{Warning("correct the file", "%v", err)}
	case !installed:
		return nil
	}
	found := []Finding{OK("it is installed in %s", path)}
	if err := host.Shortfall(path); err != nil {
		found = append(found, Warning(cmp.Or(host.Advice, "correct that, and "+install+"`"), "%v", err))
	}
	return found
}
