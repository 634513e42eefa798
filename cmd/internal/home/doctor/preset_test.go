package doctor_test

import (
	"strings"
	"testing"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestAnOlderCopyOfThePresetIsPointedOut(t *testing.T) {
	const warning = "preset coding is older"
	h := chittest.New(t, "")
	examine := func() string { return chittest.Run(t, "", "doctor", "--home", h.Dir).Stdout }
	if said := examine(); strings.Contains(said, warning) {
		t.Error(said)
	}
	rules := must.Get(policy.Parse([]byte(chittest.Thresholds + "presets: [coding]")))
	rules.Presets = policy.Names{"coding@0"}
	must.Get(gate.Seal(t.Context(), h.Dir, gate.Change{
		Owner: h.Owner.Key, Agent: h.Agent.Key, OwnerFile: h.Owner.Text(), AgentFile: h.Agent.Text(),
		Recipient: h.PayloadKey.Recipient().String(), Policy: rules,
	}))
	must.Contain(t, examine(), warning)
}
