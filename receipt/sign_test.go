package receipt_test

import (
	"crypto/ed25519"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chit/chit"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/vectors"
	"github.com/chit/chit/receipt"
)

func signingKey(n byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(append(make([]byte, 31), n))
}

func TestSignedReceiptsVerifyAndHoldEveryField(t *testing.T) {
	vectors.Property(t, func(t *rapid.T) {
		text := func() string { return rapid.String().Draw(t, "text") }
		origin := rapid.SampledFrom([]string{"", "user-tap", "ai-loop", "scheduled", "agent-to-agent"}).Draw(t, "origin")
		child, err := new(receipt.Execution).Sign(signingKey(2))
		if err != nil {
			t.Fatal(err)
		}
		task := &receipt.Execution{
			TaskID: text(), Author: receipt.Author{DeviceID: text()}, Prompt: text(), Result: text(),
			ToolsUsed: rapid.SliceOf(rapid.String()).Draw(t, "tools"), MemoriesFormed: rapid.Int64Range(0, 9).Draw(t, "memories"),
			RelayTaskID: text(), DelegatedScope: text(), SourceProjection: text(), Origin: origin,
		}
		for range rapid.IntRange(0, 2).Draw(t, "children") {
			task.Delegations, task.SourceDigest = append(task.Delegations, child), &receipt.SourceDigest{Algorithm: text(), Value: text()}
		}
		call := &receipt.Invocation{InvocationID: text(), TaskID: text(), ToolName: "t" + text(), Origin: origin}
		for value, sign := range map[any]func() ([]byte, error){
			task: func() ([]byte, error) { return task.Sign(signingKey(1)) },
			call: func() ([]byte, error) { return call.Sign(signingKey(1)) },
		} {
			signed, err := sign()
			if err == nil {
				_, err = chit.Verify(signed, chit.Options{Strict: true})
			}
			if err != nil {
				t.Fatal(err)
			}
			want, _ := canon.Marshal(value)
			if got := canon.Value(signed).Doc().AppendWithout(nil, "suite", "signature"); string(got) != string(want.Value()) {
				t.Fatalf("signed %s\nwant   %s", got, want.Value())
			}
		}
	})
}

func TestAResultThatIsNotUTF8StillMatchesItsHash(t *testing.T) {
	for _, result := range []string{"cut \xed\xa0\xbd", "\xff\xfe", "\xed\xa0\xbd\xed\xb8\x80"} {
		signed, err := (&receipt.Execution{Result: result}).Sign(signingKey(1))
		if err == nil {
			_, err = chit.Verify(signed, chit.Options{Strict: true})
		}
		if err != nil {
			t.Errorf("%q: %v", result, err)
		}
	}
}

func TestNothingIsSignedThatVerifyWouldRefuse(t *testing.T) {
	var deep []byte
	for range 11 {
		var r receipt.Execution
		if deep != nil {
			r.Delegations = []json.RawMessage{deep}
		}
		var err error
		deep, err = r.Sign(signingKey(2))
		if err != nil {
			t.Fatal(err)
		}
	}
	child, _ := (&receipt.Execution{Result: "paid"}).Sign(signingKey(1))
	forged := []byte(strings.Replace(string(child), `"completed"`, `"failed"`, 1))
	other, _ := identity.KeyOf(signingKey(2))
	for want, r := range map[string]receipt.Execution{
		"status":          {Status: "done"},
		"earlier than":    {SubmittedAt: 2, CompletedAt: 1},
		"memories_formed": {MemoriesFormed: 1<<53 + 1},
		"result_hash":     {Result: "a", ResultHash: receipt.HashText("b")},
		"prompt_hash":     {Prompt: "a", PromptHash: receipt.HashText("b")},
		"the signer's is": {Author: receipt.Author{PublicKey: other}},
		"does not match":  {Delegations: []json.RawMessage{forged}},
		"nested more":     {Delegations: []json.RawMessage{deep}},
	} {
		if signed, err := r.Sign(signingKey(1)); signed != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want a refusal with %q, got %v", want, err)
		}
	}
	for want, r := range map[string]receipt.Approval{
		"verdict":    {ToolName: "pay"},
		"tool_name":  {Verdict: receipt.Approved},
		"risk_level": {ToolName: "pay", Verdict: receipt.Approved, RiskLevel: 5},
	} {
		if _, err := r.Sign(signingKey(1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want a refusal with %q, got %v", want, err)
		}
	}
}
