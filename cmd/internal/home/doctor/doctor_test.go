package doctor_test

import (
	"os"
	"slices"
	"testing"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/home/doctor"
	"github.com/chit/chit/internal/chittest"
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
