package evm

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Times in milliseconds.
const (
	minute = 60_000
	day    = 24 * 60 * minute
	// paymentMemory is how long a payment's id stays tied to its nonce.
	paymentMemory = 30 * day
)

// The assets that are not tokens, as a grant's limits name them.
const (
	valueAsset = "value"
	feesAsset  = "fees"
	gasAsset   = "gas"
)

// A reservation is spend that was counted before its transaction was signed.
type reservation struct {
	At        int64  `json:"at"`
	ExpiresAt int64  `json:"expires_at"`
	ChainID   uint64 `json:"chain"`
	Grant     string `json:"grant,omitzero"`
	Payment   string `json:"payment,omitzero"`
	// Confirmed says that the owner approved it, and no trigger stood in.
	Confirmed bool `json:"confirmed,omitzero"`
	// Charges are kept for as long as they could be refunded: until the broadcast is decided.
	Charges map[string]Amount `json:"charges,omitempty"`
	// Carried is the part of them that an earlier try may still spend, and that is never given back.
	Carried map[string]Amount `json:"carried,omitempty"`
	Journal bool              `json:"journal,omitzero"`
}

// A paymentRecord ties a request's id, or its effect, to a chain, sender and nonce.
type paymentRecord struct {
	Slot string `json:"slot"`
	At   int64  `json:"at"`
	// Tries counts its signatures that a node may have seen.
	Tries int `json:"tries"`
	// Journaled counts those made with [Stage.Journal], and Sent names the ones among them that were let out.
	Journaled int      `json:"journaled,omitzero"`
	Sent      []string `json:"sent,omitempty"`
	Hold      *hold    `json:"hold,omitzero"`
}

// A dailyTotal is one asset's spend over the last day. Spend within one minute is
// merged and dated by the latest, which bounds the list and never frees a cap early.
type dailyTotal struct {
	Total   Amount        `json:"total"`
	Minutes []timedAmount `json:"minutes"`
}

// A timedAmount is an amount at a time.
type timedAmount struct {
	At     int64  `json:"at"`
	Amount Amount `json:"amount"`
}

// since gives the sum within a day of now, and how many minutes are older.
func (r *dailyTotal) since(now int64) (sum Amount, old int) {
	if r == nil {
		return Amount{}, 0
	}
	for sum = r.Total; old < len(r.Minutes) && now-r.Minutes[old].At > day; old++ {
		sum = sum.less(r.Minutes[old].Amount)
	}
	return sum, old
}

func (r *dailyTotal) add(amount Amount, now int64) {
	r.Total = r.Total.Add(amount)
	if n := len(r.Minutes); n > 0 && r.Minutes[n-1].At/minute >= now/minute {
		r.Minutes[n-1] = timedAmount{max(now, r.Minutes[n-1].At), r.Minutes[n-1].Amount.Add(amount)}
	} else {
		r.Minutes = append(r.Minutes, timedAmount{now, amount})
	}
}

func (r *dailyTotal) refund(amount Amount, at int64) {
	if r == nil {
		return
	}
	if i := slices.IndexFunc(r.Minutes, func(s timedAmount) bool { return s.At >= at }); i >= 0 {
		r.Total = r.Total.less(amount)
		r.Minutes[i].Amount = r.Minutes[i].Amount.less(amount)
	}
}

// A charge is what a transaction takes from one cap.
type charge struct {
	asset  string
	amount Amount
	cap    Cap
}

// charges needs facts that passed checkCall.
func (c *ChainPolicy) charges(f *Facts) []charge {
	fee := f.Fee.Add(f.RollupFee)
	if c.RollupFee != nil && c.RollupFee.Cmp(f.RollupFee) > 0 {
		fee = f.Fee.Add(*c.RollupFee)
	}
	list := []charge{{valueAsset, f.Value, c.Value}, {gasAsset, f.Gas, c.Gas}, {feesAsset, fee, c.Fees}}
	if f.Token != nil {
		token := c.Tokens[*f.Token-1]
		list = append(list, charge{token.Address.lower(), f.Amount, Cap{token.PerTx, token.PerDay}})
	}
	return slices.DeleteFunc(list, func(c charge) bool { return c.amount.IsZero() })
}

func dayKey(chain uint64, asset string) string { return strconv.FormatUint(chain, 10) + " " + asset }

func (s *Spending) checkOnce(chain *ChainPolicy, f *Facts) Reason {
	reserved := s.reservation(f.Request)
	payment, known := s.payment(f.Payment)
	switch {
	case f.Broadcast && !reserved.covers(chain, f):
		return notReserved
	case !f.Broadcast && payment.retriedBy(f):
		return ""
	case !f.Broadcast && reserved != nil:
		return alreadyReserved
	case known && payment.Slot != f.Slot:
		return alreadyPaid
	}
	return ""
}

// covers reports whether a broadcast takes no more than was reserved, and from the same sums.
func (r *reservation) covers(chain *ChainPolicy, f *Facts) bool {
	return r != nil && len(r.Charges) > 0 && r.ChainID == f.ChainID && r.Grant == f.Grant && r.Payment == f.Payment &&
		!slices.ContainsFunc(chain.charges(f), func(c charge) bool { return c.amount.Cmp(r.Charges[c.asset]) > 0 })
}

func (s *Spending) checkCaps(chain *ChainPolicy, limits *Limits, f *Facts, now int64) (Reason, string) {
	for _, c := range chain.charges(f) {
		more := c.amount
		if f.Broadcast {
			more = Amount{} // the sums already hold it
		}
		today, granted := s.used(f, c.asset, now)
		over := func(used, limit Amount) string {
			return fmt.Sprintf("%s: it takes %s, and %s is left", c.asset, c.amount, limit.less(used))
		}
		switch {
		case c.amount.Cmp(c.cap.PerTx) > 0:
			return overCap, fmt.Sprintf("%s: it takes %s, and the cap is %s", c.asset, c.amount, c.cap.PerTx)
		case s.dayIsUnknown(now):
			return overDailyCap, c.asset + ": entries of the log were lost within the last day, so the daily cap counts as reached"
		case today.Add(more).Cmp(c.cap.PerDay) > 0:
			return overDailyCap, over(today, c.cap.PerDay)
		case f.Grant != "" && c.asset != gasAsset && granted.Add(more).Cmp(limits.Caps[c.asset]) > 0:
			return overGrantCap, over(granted, limits.Caps[c.asset])
		}
	}
	return "", ""
}

// Confirmed reports whether the owner approved a request that is reserved.
func (s *Spending) Confirmed(f *Facts) bool {
	reserved := s.reservation(f.Request)
	return reserved != nil && reserved.Confirmed
}

// Apply folds in a decision under p. Allowing a signature reserves its spend
// for good, whatever becomes of the signer. Only a refused broadcast gives it
// back, since the signer then destroys a transaction that nobody has seen.
func (s *Spending) Apply(p *Policy, f *Facts, allowed, confirmed bool, now int64) {
	switch reserved := s.reservation(f.Request); {
	case f.Broadcast && reserved != nil:
		if !allowed && len(reserved.Charges) > 0 {
			s.refund(reserved)
		}
		if allowed {
			s.noteSent(f)
		}
		reserved.Charges, reserved.Carried = nil, nil
	case !f.Broadcast && allowed:
		// A damaged log may say that anything was allowed.
		if chain := p.Chain(f.ChainID); chain != nil && chain.checkCall(f) == "" {
			s.reserve(chain, f, confirmed, now)
		}
	}
	if now-lastSweep.Get(s.tables()) >= minute {
		s.sweep(now)
	}
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func (s *Spending) reserve(chain *ChainPolicy, f *Facts, confirmed bool, now int64) {
	reserved := &reservation{At: now, ExpiresAt: f.ExpiresAt, ChainID: f.ChainID, Grant: f.Grant, Payment: f.Payment, Confirmed: confirmed}
	reserved.Journal, reserved.Carried = f.Journal, s.takeOver(f, now)
	reserved.Charges = maps.Clone(reserved.Carried)
	reservations.Put(s.tables(), reserved, f.Request)
	for _, c := range chain.charges(f) {
		if c.amount.Cmp(reserved.Charges[c.asset]) > 0 {
			put(&reserved.Charges, c.asset, c.amount)
		}
	}
	for asset, amount := range reserved.Charges {
		if s.day(f.ChainID, asset) == nil {
			dailyTotals.Put(s.tables(), new(dailyTotal), dayKey(f.ChainID, asset))
		}
		s.day(f.ChainID, asset).add(amount, now)
		if f.Grant != "" {
			s.addToGrant(f.Grant, asset, amount)
		}
	}
	for _, a := range f.attestations() {
		if a != nil {
			usedAttestations.Put(s.tables(), a.Through, a.ID)
		}
	}
	if f.Payment != "" {
		s.noteTry(f, reserved)
	}
}

func (s *Spending) refund(reserved *reservation) {
	s.dropTry(reserved)
	for asset, amount := range reserved.Charges {
		amount = amount.less(reserved.Carried[asset])
		s.day(reserved.ChainID, asset).refund(amount, reserved.At)
		s.refundGrant(reserved.Grant, asset, amount)
	}
}

// RevokeConfirmations takes the owner's confirmation from all that is not yet broadcast.
func (s *Spending) RevokeConfirmations() {
	for _, reserved := range reservations.All(s.tables()) {
		reserved.Confirmed = false
	}
}

// Rewind follows a clock that the owner has set back. What was spent in its
// future counts as spent now, and not until that future has passed.
func (s *Spending) Rewind(now int64) {
	tables := s.tables()
	lastSweep.Put(tables, now)
	for key, old := range dailyTotals.All(tables) {
		total := new(dailyTotal)
		for _, spend := range old.Minutes {
			total.add(spend.Amount, min(spend.At, now))
		}
		dailyTotals.Put(tables, total, key...)
	}
	for _, reserved := range reservations.All(tables) {
		reserved.Charges, reserved.Carried = nil, nil
	}
	for name, payment := range payments.All(tables) {
		payment.Hold = nil
		payments.Put(tables, payment, name...)
	}
}
