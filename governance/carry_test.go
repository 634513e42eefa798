package governance

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/reasons"
)

// notCarried are the fields that hold no restriction which a new log must take over, each with the reason.
var notCarried = map[string]string{
	"Size":         "it counts one log's entries",
	"Clock":        "the new log's first entry is dated no earlier",
	"Swept":        "it only saves work",
	"Governance":   "the new log's first entry holds it",
	"Guardians":    "they permit",
	"Pinned":       "they are the reader's",
	"GrantCount":   "grants permit, and are ended",
	"OnWaitingEnd": "it is the reader's",
	"LastSpender":  "it only saves work",
	"EVM.own":      "a state's spending is in its tables",
	"EVM.shared":   "it is the state's tables",
}

// restricted gives a state with something in every field that can forbid.
func restricted() *State {
	s := NewState()
	s.Disarmed = true
	s.setLostAt(5)
	s.Doubts = []doubt{{1, 2}}
	s.endGrant("revoked")
	s.raiseSession("local", "s1", identity.Medical)
	s.putWaiting("0123456789ab", &Waiting{ArgsHash: "0123456789abcdef", Refused: reasons.OwnerDenied})
	var spending evm.Spending
	must.Get(0, spending.UnmarshalJSON([]byte(`{"days":{"1 value":{}},"reserved":{"r":{}},"used":{"a":1},"payments":{"p":{}}}`)))
	s.EVM.Keep(&spending, true)
	s.Usage = usage{Calls: map[string]window{"deploy": {{1, 1, 1}}}, Spend: map[string]window{"pay": {{1, 1, 5}}}}
	return s
}

func carried(from *State) *State {
	to := NewState()
	for order := range from.Carry(nil) {
		to.restrict(order.Carried, true)
	}
	return to
}

// A new field fails here until restrictions and restrict take it and restricted fills it, or notCarried says why not.
func TestEveryFieldOfTheStateIsCarriedOrExcused(t *testing.T) {
	before, after := restricted(), carried(restricted())
	compareCarried(t, "", reflect.ValueOf(before).Elem(), reflect.ValueOf(after).Elem())
	if !bytes.Equal(must.Get(before.tables.Save(nil)), must.Get(after.tables.Save(nil))) {
		t.Error("a table of the state is not carried")
	}
}

func compareCarried(t *testing.T, prefix string, before, after reflect.Value) {
	for field, was := range before.Fields() {
		name, now := prefix+field.Name, after.FieldByIndex(field.Index)
		switch {
		case notCarried[name] != "", name == "tables": // those are compared as they are saved
		case field.Type == reflect.TypeFor[evm.Spending]():
			compareCarried(t, name+".", was, now)
		case was.IsZero() || was.Kind() == reflect.Map && was.Len() == 0:
			t.Errorf("State.%s may be forgotten by a new log or a repair: carry it in carry.go and fill it in restricted, or excuse it", name)
		case !field.IsExported() || !reflect.DeepEqual(was.Interface(), now.Interface()):
			t.Errorf("State.%s is not carried", name)
		}
	}
}

func TestALargeStateIsCarriedInSeveralOrders(t *testing.T) {
	s := NewState()
	for i := range 2*maxCarried + 1 {
		s.raiseSession("local", fmt.Sprint(i), identity.Medical)
	}
	to := carried(s)
	orders := len(slices.Collect(s.Carry(nil)))
	if same := bytes.Equal(must.Get(s.tables.Save(nil)), must.Get(to.tables.Save(nil))); orders != 3 || !same {
		t.Errorf("%d orders were made, and that they carried every tier is %t", orders, same)
	}
}
