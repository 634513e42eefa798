package doctor_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/home/doctor"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/must"
)

func TestEachFaultIsFoundByItsOwnCheck(t *testing.T) {
	healthy := chittest.Init(t, "")
	examine := func(h *chittest.Home) doctor.Report {
		passphrase := func() (custody.Secret, error) { return custody.NewSecret([]byte(chittest.Passphrase)), nil }
		return must.Get(doctor.Home(t.Context(), must.Get(home.Open(h.Dir, home.Options{})), doctor.Options{Passphrase: passphrase}))
	}
	for _, f := range examine(healthy.Copy(t)) {
		if f.Status != doctor.StatusOK {
			t.Errorf("in a new home: %+v", f)
		}
	}
	for check, removed := range map[string]string{
		"home": ".", "identities": "agent.md", "vault": "vault.age", "agent key": "keys", "governance": "policy.json", "log": "log",
	} {
		h := healthy.Copy(t)
		must.Do(t, os.RemoveAll(h.Path(removed)))
		report := examine(h)
		found := func(f doctor.Finding) bool {
			return f.Check == check && f.Status == doctor.StatusProblem && f.Fix != ""
		}
		if !report.HasProblem() || !slices.ContainsFunc(report, found) {
			t.Errorf("without %s: %+v", removed, report)
		}
	}
}

func TestALossIsExplainedToTheOwnerAndNotToAnAuditor(t *testing.T) {
	h := chittest.Init(t, chittest.Policy)
	must.Do(t, os.RemoveAll(h.Path("log")))
	h.Says(1, h.Path("log")+" is missing\n", "doctor")
	h.OK("", "repair", "--yes")
	h.Says(0, "`chit policy seal --new-log` starts a log that can verify", "doctor")
	h.OK("", "policy", "seal", "--new-log", "--yes")
	h.OK("", "verify", h.Path("log"))
}

func TestDamageThatStopsNoGateIsFoundAndSoIsAFullDisk(t *testing.T) {
	healthy := chittest.Init(t, chittest.Policy)
	healthy.OK(`{"tool":"search"}`, "gate")
	expect := func(h *chittest.Home, check, fix string) {
		t.Helper()
		report := must.Get(doctor.Home(t.Context(), must.Get(home.Open(h.Dir, home.Options{})), doctor.Options{}))
		found := func(f doctor.Finding) bool {
			return f.Check == check && f.Status == doctor.StatusProblem && strings.Contains(f.Fix, fix)
		}
		if !slices.ContainsFunc(report, found) {
			t.Errorf("no problem with %s: %+v", check, report)
		}
	}
	for name, check := range map[string]string{"payloads/none/000000000000": "payloads", "appointment": "governance"} {
		h := healthy.Copy(t)
		text := must.Get(os.ReadFile(h.Path(name)))
		text[3] ^= 1
		must.Do(t, os.WriteFile(h.Path(name), text, 0o600))
		expect(h, check, "chit repair")
	}
	defer disk.Intercept(healthy.Dir, func(step disk.Step, do func(int) error) error {
		if step.Kind == disk.KindWrite {
			return syscall.ENOSPC
		}
		return do(step.Size)
	})()
	expect(healthy, "disk", "free some space")
}
