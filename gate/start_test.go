package gate_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/sig"
)

// resign has the owner's real key sign a changed policy, with none of sealing's checks.
func resign(change func(policy map[string]any)) func(*chittest.Home) {
	return func(h *chittest.Home) {
		var policy map[string]any
		must.Do(h.T, json.Unmarshal(must.Read(h.T, h.Path("policy.json")), &policy))
		delete(policy, "signature")
		delete(policy, "suite")
		policy["serial"] = 9
		change(policy)
		must.Write(h.T, h.Path("policy.json"), must.Get(sig.SignStandard(h.Owner.Key, must.Get(canon.Marshal(policy)))).Value())
	}
}

func remove(name string) func(*chittest.Home) {
	return func(h *chittest.Home) { must.Do(h.T, os.RemoveAll(h.Path(name))) }
}

func replace(name, old, new string) func(*chittest.Home) {
	return func(h *chittest.Home) { must.Edit(h.T, h.Path(name), old, new) }
}

func TestEveryWayInRefusesToStartAndNamesTheCause(t *testing.T) {
	start := chittest.New(t, chittest.Policy)
	first := must.Read(t, start.Path("policy.json"))
	start.Seal("")
	stranger := chittest.New(t, chittest.Policy)
	for _, c := range []struct {
		name, cause string
		damage      func(*chittest.Home)
	}{
		{"no home", "no home", remove("")},
		{"no owner", "the owner's identity, ", remove("motebit.md")},
		{"no agent", "the agent's identity, ", remove("agent.md")},
		{"no policy", "the sealed policy, ", remove("policy.json")},
		{"no log", "is missing", remove("log")},
		{"no mark", "may have been cut short", remove("high-water")},
		{"no pseudonym key", "pseudonyms", remove("pseudonyms")},
		{"owner edited", "the owner's identity file", replace("motebit.md", "R1_DRAFT", "R3_EXECUTE")},
		{"agent edited", "the agent's identity file", replace("agent.md", "R1_DRAFT", "R3_EXECUTE")},
		{"policy edited", "signature", replace("policy.json", "R2_WRITE", "R0_READ")},
		{"policy not JSON", "not JSON", replace("policy.json", "{", "[")},
		{"older policy", "no newer", func(h *chittest.Home) { must.Write(h.T, h.Path("policy.json"), first) }},
		{"a stranger's policy", "not signed by the owner's", func(h *chittest.Home) {
			must.Write(h.T, h.Path("policy.json"), must.Read(h.T, stranger.Path("policy.json")))
		}},
		{"a stranger's governance", "the log's owner is", func(h *chittest.Home) {
			for _, name := range []string{"motebit.md", "agent.md", "policy.json"} {
				must.Write(t, h.Path(name), must.Read(t, stranger.Path(name)))
			}
		}},
		{"another log's policy", "is for log", resign(func(p map[string]any) { p["log"] = "chit/" + strings.Repeat("0", 32) })},
		{"no threshold", "deny_above", resign(func(p map[string]any) { delete(p, "deny_above") })},
		{"unknown band", "R5_ALL", resign(func(p map[string]any) { p["deny_above"] = "R5_ALL" })},
		{"descending", "descend", resign(func(p map[string]any) { p["max_risk_auto"] = "R3_EXECUTE" })},
		{"other thresholds", "different thresholds", resign(func(p map[string]any) { p["deny_above"] = "R3_EXECUTE" })},
		{"unknown member", "forbid", resign(func(p map[string]any) { p["forbid"] = "all" })},
		{"a rule with no risk", "member is missing", resign(func(p map[string]any) { p["tools"] = map[string]any{"pay": struct{}{}} })},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := start.Copy(t)
			running := h.Gate()
			c.damage(h)
			refusesToStart(h, c.cause)
			if a, err := running.Decide(t.Context(), call("search", "")); err == nil || a.Allowed() {
				t.Errorf("a running gate answered %+v", a)
			}
			for _, args := range [][]string{{"gate"}, {"run", "--", "chit", "--version"}, {"policy", "explain"}} {
				if out := h.Run(`{"tool":"search"}`, args...); out.Status != 2 || out.Stdout != "" || !strings.Contains(out.Stderr, c.cause) {
					t.Errorf("%s: %s", args[0], out)
				}
			}
		})
	}
	resign(func(map[string]any) {})(start)
	start.Expect(call("search", ""), "allow automatic")
}

func TestAQuorumWithoutApproversKeysDoesNotStart(t *testing.T) {
	h := chittest.New(t, chittest.Policy+quorum(2, "R0_READ", chittest.NewIdentity(t), chittest.NewIdentity(t)))
	resign(func(p map[string]any) { delete(p, "quorum") })(h)
	refusesToStart(h, "each approver's key")
}

func TestTheAgentCannotBeAnApprover(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	must.Fail(t, h.TrySeal(chittest.Policy+quorum(1, "R0_READ", h.Agent)), "approve itself")
	h.Expect(call("search", ""), "allow automatic")
}

func TestAGateThatFailedToOpenLeavesTheHomeAlone(t *testing.T) {
	h := chittest.New(t, "")
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for range 100 {
		if _, err := gate.Open(over, h.Dir, h.Agent.Key); err == nil {
			t.Fatal("a gate opened with no time to do so")
		}
		must.Do(t, os.RemoveAll(h.Path("lock")))
		time.Sleep(time.Millisecond)
		if _, err := os.Stat(h.Path("lock")); err == nil {
			t.Fatal("the lock was taken after Open had returned")
		}
	}
}
