package chittest

import (
	"testing"
	"time"
)

func TestASealedHomeServesTheLibraryAndTheProgram(t *testing.T) {
	h := New(t, Policy)
	h.Approve(h.Expect(Call("write", ""), "ask no_grant"))
	h.Record(h.Decide(Call("write", "")), `"done"`)
	h.Grant("deploy", time.Hour, nil)
	h.Agent.Rotate("")
	h.Seal("")
	h.OK(`{"tool":"search"}`, "gate")
	h.Copy(t).ExpectReplay()
}

func TestAHomeThatTheProgramMadeOpensInTheLibrary(t *testing.T) {
	h := Init(t, Policy)
	h.Expect(Call("search", ""), "allow automatic")
	h.ExpectReplay()
}
