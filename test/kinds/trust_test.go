package kinds

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/receipt"
)

func (p party) receipt(id, status string, at int64, children ...json.RawMessage) []byte {
	return got((&receipt.Execution{
		TaskID: fmt.Sprint("task-", at), Author: receipt.Author{ID: id}, Status: status, SubmittedAt: at, CompletedAt: at, Delegations: children,
	}).Sign(p))
}

func tally(record *receipt.Tally, o chit.Options, lines ...[]byte) []receipt.Counterparty {
	for range got(chit.NewVerifier(o)).Tally(record, bytes.NewReader(bytes.Join(lines, []byte("\n"))), "-") {
		continue
	}
	return record.Counterparties()
}

func TestARecordCountsOnlyItsOwnVerifiedReceiptsOnce(t *testing.T) {
	first := bob.receipt(bob.id, "completed", 10)
	lines := [][]byte{
		first, first, bytes.Replace(first, []byte(`{"`), []byte(`{ "`), 1),
		alice.receipt(alice.id, "completed", 20, first, bob.receipt(strings.ToUpper(bob.id), "failed", 15)),
		bob.receipt(bob.key.DID(), "denied", 30, carol.receipt(carol.id, "completed", 25)), // bob's dealing, not alice's
		with(bob.receipt(bob.id, "failed", 1), "status", `"completed"`),                    // forged
		carol.receipt(bob.id, "completed", 2),                                              // in another's name
		alice.receipt(alice.id, "completed", 4, carol.receipt(bob.id, "completed", 3)),
	}
	want := []receipt.Counterparty{{ID: bob.id, FirstSeen: 10, LastSeen: 30, Completed: 1, Failed: 1, Denied: 1}}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		record := receipt.NewTally(alice.key.DID())
		if list := tally(record, chit.Options{}, lines...); !slices.Equal(list, want) || record.Repeats != 3 {
			t.Fatalf("got %+v and %d repeats", list, record.Repeats)
		}
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	}
	record := receipt.NewTally(bob.id)
	record.DelegatedOnly = true
	if list := tally(record, chit.Options{}, lines...); len(list) != 1 || list[0].ID != carol.id {
		t.Errorf("another identity's record of the same receipts is %+v", list)
	}
}

func TestAKeyForOneCounterpartyShutsOutNoOther(t *testing.T) {
	o := chit.Options{Keys: []string{"old-id=" + carol.key.String()}}
	list := tally(receipt.NewTally(alice.id), o, bob.receipt(bob.id, "completed", 1), carol.receipt("old-id", "completed", 2), bob.receipt("old-id", "failed", 3))
	if len(list) != 2 || list[1] != (receipt.Counterparty{ID: "old-id", FirstSeen: 2, LastSeen: 2, Completed: 1}) {
		t.Errorf("got %+v", list)
	}
}
