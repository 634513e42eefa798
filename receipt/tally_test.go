package receipt_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/receipt"
)

func signReceipt(p chittest.Key, id, status string, at int64, children ...json.RawMessage) []byte {
	return must.Get((&receipt.Execution{
		TaskID: fmt.Sprint("task-", at), Author: receipt.Author{ID: id}, Status: status, SubmittedAt: at, CompletedAt: at,
		Delegations: children,
	}).Sign(p))
}

func count(tally *receipt.Tally, o chit.Options, lines ...[]byte) []receipt.Counterparty {
	for range must.Get(chit.NewVerifier(o)).Tally(tally, bytes.NewReader(bytes.Join(lines, []byte("\n"))), "-") {
		continue
	}
	return tally.Counterparties()
}

func TestARecordCountsOnlyItsOwnVerifiedReceiptsOnce(t *testing.T) {
	first := signReceipt(bob, bob.ID(), "completed", 10)
	lines := [][]byte{
		first, first, bytes.Replace(first, []byte(`{"`), []byte(`{ "`), 1),
		signReceipt(alice, alice.ID(), "completed", 20, first, signReceipt(bob, strings.ToUpper(bob.ID()), "failed", 15)),
		signReceipt(bob, bob.PublicKey().DID(),
			"denied", 30, signReceipt(carol, carol.ID(), "completed", 25)), // bob's delegation, not alice's
		chittest.WithMember(signReceipt(bob, bob.ID(), "failed", 1), "status", `"completed"`), // forged
		signReceipt(carol, bob.ID(), "completed", 2),                                          // in another's name
		signReceipt(alice, alice.ID(), "completed", 4, signReceipt(carol, bob.ID(), "completed", 3)),
	}
	want := []receipt.Counterparty{{ID: bob.ID(), FirstSeen: 10, LastSeen: 30, Completed: 1, Failed: 1, Denied: 1}}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		tally := receipt.NewTally(alice.PublicKey().DID())
		if list := count(tally, chit.Options{}, lines...); !slices.Equal(list, want) || tally.Repeats != 3 {
			t.Fatalf("got %+v and %d repeats", list, tally.Repeats)
		}
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	}
	tally := receipt.NewTally(bob.ID())
	tally.DelegatedOnly = true
	if list := count(tally, chit.Options{}, lines...); len(list) != 1 || list[0].ID != carol.ID() {
		t.Errorf("another identity's tally of the same receipts is %+v", list)
	}
}

func TestAKeyForOneCounterpartyShutsOutNoOther(t *testing.T) {
	o := chit.Options{Keys: []string{"old-id=" + carol.PublicKey().String()}}
	list := count(receipt.NewTally(alice.ID()), o, signReceipt(bob, bob.ID(), "completed", 1), signReceipt(carol, "old-id",
		"completed", 2), signReceipt(bob, "old-id", "failed", 3))
	if len(list) != 2 || list[1] != (receipt.Counterparty{ID: "old-id", FirstSeen: 2, LastSeen: 2, Completed: 1}) {
		t.Errorf("got %+v", list)
	}
}
