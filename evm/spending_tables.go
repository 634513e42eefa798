package evm

import (
	"maps"

	"github.com/chit/chit/internal/paged"
)

// The tables of a Spending. Their names have two letters, which keeps them apart from those of the gate's state.
const (
	// dailyTotals are by chain id and asset, so that sealing a new policy resets nothing.
	dailyTotals paged.Table[*dailyTotal] = "Ed"
	// grantSums holds, by grant, the sum of each asset.
	grantSums paged.Table[map[string]Amount] = "Eg"
	// reservations and usedAttestations hold requests and attestations until they expire.
	reservations     paged.Table[*reservation]  = "Er"
	usedAttestations paged.Table[int64]         = "Eu"
	payments         paged.Table[paymentRecord] = "Ep" // by name
	paymentAges      paged.Table[bool]          = "Ea" // by time and name
	lastSweep        paged.Table[int64]         = "Es"
)

// Spending is the part of the gate's state that transactions change. The zero value is empty.
type Spending struct {
	// LostAt is when entries of the log were lost. For a day, each daily cap counts as reached.
	LostAt int64

	own    paged.Store
	shared *paged.Store
}

// KeepIn is for package governance. It has an empty Spending live in the tables of the gate's state, which are read only as needed.
func (s *Spending) KeepIn(tables any) { s.shared = tables.(*paged.Store) }

func (s *Spending) tables() *paged.Store {
	if s.shared != nil {
		return s.shared
	}
	return &s.own
}

// UnderGrant gives the sum of each asset that was spent under a grant in force.
func (s *Spending) UnderGrant(id string) map[string]Amount {
	return maps.Clone(grantSums.Get(s.tables(), id))
}

// ForgetGrant drops the sums of a grant that has ended.
func (s *Spending) ForgetGrant(id string) { grantSums.Delete(s.tables(), id) }

func (s *Spending) addToGrant(id, asset string, amount Amount) {
	sums := s.UnderGrant(id)
	put(&sums, asset, sums[asset].Add(amount))
	grantSums.Put(s.tables(), sums, id)
}

func (s *Spending) refundGrant(id, asset string, amount Amount) {
	if sums := s.UnderGrant(id); sums != nil {
		sums[asset] = sums[asset].less(amount)
		grantSums.Put(s.tables(), sums, id)
	}
}

func (s *Spending) day(chain uint64, asset string) *dailyTotal {
	return dailyTotals.Get(s.tables(), dayKey(chain, asset))
}

func (s *Spending) reservation(request string) *reservation {
	return reservations.Get(s.tables(), request)
}

func (s *Spending) payment(name string) (record paymentRecord, known bool) {
	return payments.Get(s.tables(), name), payments.Has(s.tables(), name)
}

func (s *Spending) putPayment(name string, record paymentRecord) {
	s.dropPayment(name)
	payments.Put(s.tables(), record, name)
	paymentAges.Put(s.tables(), true, paged.Number(record.At), name)
}

func (s *Spending) dropPayment(name string) {
	if old, known := s.payment(name); known {
		payments.Delete(s.tables(), name)
		paymentAges.Delete(s.tables(), paged.Number(old.At), name)
	}
}

// sweep forgets what can no longer matter, as long as the log's time never runs backwards.
func (s *Spending) sweep(now int64) {
	tables := s.tables()
	lastSweep.Put(tables, now)
	for request, reserved := range reservations.All(tables) {
		if now >= reserved.ExpiresAt {
			reservations.Delete(tables, request...)
		}
	}
	for id, through := range usedAttestations.All(tables) {
		if now > through {
			usedAttestations.Delete(tables, id...)
		}
	}
	for key := range paymentAges.All(tables) {
		if now-paged.ParseNumber(key[0]) <= paymentMemory {
			break
		}
		s.dropPayment(key[1])
	}
	for key, total := range dailyTotals.All(tables) {
		sum, old := total.since(now)
		total.Total, total.Minutes = sum, total.Minutes[old:]
		if len(total.Minutes) == 0 {
			dailyTotals.Delete(tables, key...)
		}
	}
}
