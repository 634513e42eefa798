package gate_test

import (
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// resign has the owner's real key sign a changed policy, with none of sealing's checks.
func resign(change func(policy map[string]any)) func(*world) {
	return func(w *world) {
		var policy map[string]any
		must(json.Unmarshal(read(w.path("policy.json")), &policy))
		delete(policy, "signature")
		delete(policy, "suite")
		policy["serial"] = 9
		change(policy)
		write(w.path("policy.json"), got(sig.SignStandard(w.owner.key, got(canon.Marshal(policy)))).Value())
	}
}

func remove(name string) func(*world) { return func(w *world) { must(os.RemoveAll(w.path(name))) } }

func replace(name, old, new string) func(*world) {
	return func(w *world) { edit(w.path(name), old, new) }
}

func TestEveryWayInRefusesToStartAndNamesTheCause(t *testing.T) {
	start := newWorld(t, usualPolicy)
	first := read(start.path("policy.json"))
	must(start.seal(""))
	stranger := newWorld(t, usualPolicy)
	for _, c := range []struct {
		name, cause string
		damage      func(*world)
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
		{"older policy", "no newer", func(w *world) { write(w.path("policy.json"), first) }},
		{"a stranger's policy", "not signed by the owner's", func(w *world) { write(w.path("policy.json"), read(stranger.path("policy.json"))) }},
		{"a stranger's governance", "the log's owner is", func(w *world) {
			for _, name := range []string{"motebit.md", "agent.md", "policy.json"} {
				write(w.path(name), read(stranger.path(name)))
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
			w := start.copy(t)
			running := w.gate()
			c.damage(w)
			w.refusesToStart(c.cause)
			if a, err := running.Decide(t.Context(), call("search", "")); err == nil || a.Allowed() {
				t.Errorf("a running gate answered %+v", a)
			}
			for _, args := range [][]string{{"gate"}, {"run", "--", "chit", "--version"}, {"policy", "explain"}} {
				if out := w.run(`{"tool":"search"}`, args...); out.Status != 2 || out.Stdout != "" || !strings.Contains(out.Stderr, c.cause) {
					t.Errorf("%s: %s", args[0], out)
				}
			}
		})
	}
	resign(func(map[string]any) {})(start)
	start.expect(call("search", ""), "allow automatic")
}

func TestAQuorumWithoutApproversKeysDoesNotStart(t *testing.T) {
	w := newWorld(t, usualPolicy+quorum(2, "R0_READ", newParty(), newParty()))
	resign(func(p map[string]any) { delete(p, "quorum") })(w)
	w.refusesToStart("each approver's key")
}

func TestTheAgentCannotBeAnApprover(t *testing.T) {
	w := newWorld(t, usualPolicy)
	wantError(t, w.seal(usualPolicy+quorum(1, "R0_READ", w.agent)), "approve itself")
	w.expect(call("search", ""), "allow automatic")
}
