package evm

import (
	"iter"
	"maps"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/paged"
)

// Keep takes in what another record of the same home's spending forbids. Where both
// know of a thing, the other counts if it is the later of the two. No confirmation
// comes along, nor any sum under a grant, since grants end where spending is carried.
func (s *Spending) Keep(other *Spending, later bool) {
	other.copyTo(func() *Spending { return s }, later)
	s.LostAt = max(s.LostAt, other.LostAt)
}

// copyTo copies each thing that can forbid into the Spending that next gives for it.
func (s *Spending) copyTo(next func() *Spending, replace bool) {
	copyTable(dailyTotals, s, next, replace)
	for request, reserved := range reservations.All(s.tables()) {
		if into := next().tables(); replace || !reservations.Has(into, request...) {
			unconfirmed := *reserved
			unconfirmed.Confirmed = false
			reservations.Put(into, &unconfirmed, request...)
		}
	}
	copyTable(usedAttestations, s, next, replace)
	for name, record := range payments.All(s.tables()) {
		if into := next(); replace || !payments.Has(into.tables(), name...) {
			into.putPayment(name[0], record)
		}
	}
}

func copyTable[V any](table paged.Table[V], from *Spending, next func() *Spending, replace bool) {
	for key, value := range table.All(from.tables()) {
		if into := next().tables(); replace || !table.Has(into, key...) {
			table.Put(into, value, key...)
		}
	}
}

// Parts yields all that Keep would take, in one part or more, each of a limited number of things.
func (s *Spending) Parts(limit int) iter.Seq[*Spending] {
	return func(yield func(*Spending) bool) {
		part, count, more := &Spending{LostAt: s.LostAt}, 0, true
		flush := func() {
			more = more && yield(part)
			part, count = new(Spending), 0
		}
		next := func() *Spending {
			if count == limit {
				flush()
			}
			count++
			return part
		}
		s.copyTo(next, true)
		flush()
	}
}

// dayIsUnknown reports whether the last day may hold spend that a damaged log lost.
func (s *Spending) dayIsUnknown(now int64) bool { return s.LostAt != 0 && now-s.LostAt <= day }

// spendingJSON is a Spending as a log carries it over, and as the first version of the cached state held it.
type spendingJSON struct {
	Days     map[string]*dailyTotal       `json:"days,omitempty"`
	Grants   map[string]map[string]Amount `json:"grants,omitempty"`
	Reserved map[string]*reservation      `json:"reserved,omitempty"`
	Used     map[string]int64             `json:"used,omitempty"`
	Payments map[string]paymentRecord     `json:"payments,omitempty"`
	SweptAt  int64                        `json:"swept_at,omitzero"`
	LostAt   int64                        `json:"lost_at,omitzero"`
}

// MarshalJSON gives all of the Spending as one object.
func (s *Spending) MarshalJSON() ([]byte, error) {
	tables := s.tables()
	return json.Marshal(spendingJSON{
		Days: collect(dailyTotals, tables), Grants: collect(grantSums, tables), Reserved: collect(reservations, tables),
		Used: collect(usedAttestations, tables), Payments: collect(payments, tables), SweptAt: lastSweep.Get(tables), LostAt: s.LostAt,
	}, json.Deterministic(true))
}

func collect[V any](table paged.Table[V], tables *paged.Store) map[string]V {
	all := map[string]V{}
	for key, value := range table.All(tables) {
		all[key[0]] = value
	}
	return all
}

// UnmarshalJSON fills an empty Spending from what MarshalJSON gave.
func (s *Spending) UnmarshalJSON(text []byte) error {
	var read spendingJSON
	if err := json.Unmarshal(text, &read, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	maps.DeleteFunc(read.Days, func(_ string, total *dailyTotal) bool { return total == nil })
	maps.DeleteFunc(read.Reserved, func(_ string, reserved *reservation) bool { return reserved == nil })
	tables := s.tables()
	fill(dailyTotals, tables, read.Days)
	fill(grantSums, tables, read.Grants)
	fill(reservations, tables, read.Reserved)
	fill(usedAttestations, tables, read.Used)
	for name, record := range read.Payments {
		s.putPayment(name, record)
	}
	lastSweep.Put(tables, read.SweptAt)
	s.LostAt = read.LostAt
	return nil
}

func fill[V any](table paged.Table[V], tables *paged.Store, from map[string]V) {
	for key, value := range from {
		table.Put(tables, value, key)
	}
}
