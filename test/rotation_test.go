package test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestWhateverAnHonestHomeWroteVerifiesWithItsCurrentIdentityFiles(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 3))
	h, dir := chittest.Init(t, chittest.Policy), t.TempDir()
	kept := 0
	next := func() string {
		kept++
		return filepath.Join(dir, fmt.Sprint(kept))
	}
	keep := func(text string) { must.Write(t, next(), text) }
	call := func() int64 {
		answer := h.Decide(chittest.Call("search", `{}`))
		keep(string(must.Get(h.Gate().Record(t.Context(), gate.Outcome{Index: answer.Index}))))
		return answer.Index
	}
	paths := []string{dir, h.Log()}
	steps := []func(){
		func() { h.OK("", "identity", "rotate") },
		func() { h.OK("", "identity", "rotate", "--agent") },
		func() { keep(h.OK("", "erase", fmt.Sprint(call()), "--yes")) },
		func() { keep(h.OK(`{"result":"r"}`, "sign", "receipt")) },
		func() { keep(h.OK(`{"tool_name":"t","risk_level":1,"verdict":"denied"}`, "sign", "approval")) },
		func() { keep(h.OK(`{"grant_id":"g"}`, "sign", "revocation")) },
		func() { keep(h.OK(`{"stores":[]}`, "sign", "retention")) },
		func() { keep(h.OK(`{"content":{}}`, "sign", "transparency")) },
		func() { h.OK("", "audit", "export", "-o", next()+".zip") },
		func() { paths = append(paths, h.Copy(t).Log()) },
	}
	for range 3 {
		for _, i := range random.Perm(len(steps)) {
			steps[i]()
		}
	}
	// Authority and proofs end with their key, so only the latest can verify.
	keep(string(must.Read(t, h.Path("policy.json"))))
	keep(h.OK(`{"scope":"search"}`, "sign", "grant"))
	keep(h.OK("", "audit", "prove", fmt.Sprint(call())))
	h.OK("", append([]string{"verify", "--identity", h.Path("motebit.md"), "--identity", h.Path("agent.md")}, paths...)...)
	h.OK("", append([]string{"verify", h.Path("motebit.md"), h.Path("agent.md")}, paths...)...)
}
