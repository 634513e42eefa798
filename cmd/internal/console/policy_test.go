package console

import (
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/passkey/passkeytest"
)

func enrolment(t *testing.T, name, origin string) Enrolment {
	return Enrolment{
		Invitation: &Invitation{Name: name, Origin: origin, Key: passkeytest.New(t, origin).Key(), Credential: "1230"},
		UpTo:       identity.Money, MaxAmount: "$5.00", Owner: chittest.NewIdentity(t).Key.PublicKey(),
		ConsoleKey: must.Get(age.GenerateX25519Identity()).Recipient().String(),
	}
}

func TestEditingTheQuorumKeepsTheRestOfThePolicy(t *testing.T) {
	const head, tail = "# mine\nmax_risk_auto: R1_DRAFT   # spaced\n", "\n# the ceiling\ndeny_above: R4_MONEY"
	key := fmt.Sprintf("%x", [32]byte(chittest.NewIdentity(t).Key.PublicKey()))
	for _, text := range []string{
		head + tail,
		"\ufeff" + strings.ReplaceAll(head+tail+"\n", "\n", "\r\n"),
		head + "quorum: {threshold: 1, approvers: {boss: " + key + "}}\n" + tail,
		head + "quorum:\n    # who\n    approvers:\n        boss: " + key + "\n    passkeys:\n    threshold: 1\n" + tail,
		`{"max_risk_auto": "R1_DRAFT", "deny_above": "R4_MONEY"}`,
	} {
		edited := []byte(text)
		for _, name := range []string{"null", "Zoë O'Neil", "007"} {
			edited = must.Get(AddApprover(edited, enrolment(t, name, testOrigin)))
		}
		edited = must.Get(RemoveApprover(edited, "007"))
		p, err := policy.Parse(edited)
		if err != nil || len(p.Quorum.Passkeys) != 2 || p.Quorum.Passkey("null") == nil || len(p.Quorum.Approvers) != 1 {
			t.Fatalf("%v:\n%s", err, edited)
		}
		for _, kept := range []string{"R1_DRAFT   # spaced", "# the ceiling", "# who"} {
			if strings.Count(string(edited), kept) != strings.Count(text, kept) {
				t.Errorf("%q was not kept:\n%s", kept, edited)
			}
		}
		edited = must.Get(RemoveApprover(must.Get(RemoveApprover(edited, "null")), "Zoë O'Neil"))
		if p, err := policy.Parse(edited); err != nil || p.Quorum.Console != nil {
			t.Errorf("%v:\n%s", err, edited)
		}
	}
}
