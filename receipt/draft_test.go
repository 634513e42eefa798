package receipt_test

import (
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/receipt"
)

func TestADraftCountsEveryMemberOrIsRefused(t *testing.T) {
	var task receipt.Execution
	must.Do(t, task.ReadDraft([]byte(`{"prompt":"add","result":"4"}`)))
	signed := must.Get(task.Sign(alice))
	chittest.ExpectVerdict(t, "verified", signed, chit.Options{Strict: true})
	must.Contain(t, string(signed), receipt.HashText("add"), `"result":"4"`)

	var call receipt.Invocation
	must.Do(t, call.ReadDraft([]byte(`{"tool_name":"t","args":{"b":1, "a":2.0}}`)))
	if want := must.Get(receipt.HashValue(map[string]int{"a": 2, "b": 1})); call.ArgsHash != want {
		t.Errorf("the hash of the arguments is %s, not %s", call.ArgsHash, want)
	}

	must.Fail(t, new(receipt.Execution).ReadDraft([]byte(`{"resutl":"4"}`)), `unknown member "resutl"`)
	must.Fail(t, new(receipt.Execution).ReadDraft([]byte(`{"x_note":1}`)), "put your own data in result")
	must.Fail(t, new(receipt.Execution).ReadDraft([]byte(`[]`)), "not a JSON object")
	must.Fail(t, new(receipt.Invocation).ReadDraft([]byte(`{"args":1,"args_hash":"00"}`)), "not the hash of args")
	must.Fail(t, new(receipt.Approval).ReadDraft([]byte(`{"verdict":"approved"}`)), "lacks risk_level")
	inBobsName := `{"store_id":"s","horizon_ts":1,"subject":{"motebit_id":"` + bob.ID() + `"}}`
	_, err := receipt.SignDeletionDraft(alice, alice.ID(), []byte(inBobsName))
	must.Fail(t, err, "but the signer is")
}
