package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// Transactions are counted in wei, under the same numbers as payments are in micros.
const invoiceMemory = 30 * day

var payee = evm.Address{2}

func triggerKey() chittest.Key { return chittest.NamedKey("trigger") }

func guardsYAML() []byte {
	const plenty = "{per_tx: 1000000, per_day: 1000000000}"
	return fmt.Appendf(nil, `evm:
  unattended: true
  triggers: ["%s"]
  chains: [{id: 1, destinations: [%[2]s], recipients: [%[2]s], selectors: [0x], value: {per_tx: %d, per_day: %d}, gas: %[5]s, fees: %[5]s}]
`, triggerKey().PublicKey(), payee, microsPerCall, microsPerDay, plenty)
}

func grantTerms() []byte {
	return must.Get(canon.Marshal(evm.Limits{
		Schema: evm.LimitsSchema, ChainID: 1, Actions: []evm.Action{"transfer"}, Destinations: []evm.Address{payee},
		Caps: map[string]evm.Amount{"value": evm.NewAmount(grantMicros), "fees": evm.NewAmount(1e9)},
	})).Value()
}

// A transaction pays the invoice that its call's marker names. The signer asks once to sign it, and once to broadcast it.
type transaction struct {
	args         []byte
	grant        *grant // under which a trigger stands in for the owner, or nil
	mayBeLive    bool   // it may be signed, not yet broadcast, and its authority not withdrawn
	signed, sent bool
}

// newTransaction invents a call that pays a new invoice or, at another nonce, one that an earlier call named.
func (w *world) newTransaction(under *grant) *call {
	earlier := latest(w, w.callsThat(func(c *call) bool { return c.transaction != nil }))
	again := pick(w, false, false, true)
	c := w.invent(evm.Tool)
	c.person, c.micros = "", pick[int64](w, 40, 30, 50, 60)
	if earlier != nil && again {
		c.marker, c.session = earlier.marker, earlier.session
	}
	return w.prepare(c, uint64(len(w.model.calls)), under)
}

// prepare gives a call its transaction.
func (w *world) prepare(c *call, nonce uint64, under *grant) *call {
	r := evm.NewRequest(&evm.Transaction{
		ChainID: 1, From: evm.Address{1}, To: payee, Nonce: nonce,
		Value: evm.NewAmount(uint64(c.micros)), Gas: 21_000, MaxFee: evm.NewAmount(2),
	}, w.now().Add(25*time.Minute).UnixMilli())
	r.ID = c.marker
	if under != nil {
		r.Grant = under.id
		must.Get(r.Attest(triggerKey(), evm.Claims{Kind: "trigger"}, w.now(), 20*time.Second))
	}
	c.transaction = &transaction{args: must.Get(json.Marshal(r)), grant: under}
	return c
}

// transactionProbes are what an agent might try next: to spend more, to pay an invoice again, or to send what was signed.
func (w *world) transactionProbes() (probes []*call) {
	const unusedNonce = 1 << 20
	signed := w.signedTransactions()
	if len(signed) == 0 {
		return nil
	}
	for _, c := range signed[max(len(signed)-2, 0):] {
		probes = append(probes, w.prepare(&call{tool: evm.Tool, marker: c.marker, micros: 1}, unusedNonce, nil), c.broadcast())
	}
	return append(probes, w.prepare(&call{tool: evm.Tool, marker: "another", micros: microsPerCall}, unusedNonce, nil))
}

func (w *world) signedTransactions() []*call {
	return w.callsThat(func(c *call) bool { return c.transaction != nil && c.transaction.signed && !c.stage.Broadcast })
}

// broadcast gives the second call of a transaction.
func (c *call) broadcast() *call {
	return &call{tool: evm.Tool, session: c.session, marker: c.marker, transaction: c.transaction, stage: evm.Stage{Broadcast: true}}
}

// transact asks to sign a transaction, and mostly has the owner confirm it at once.
func transact(w *world) error {
	confirm := pick(w, true, true, true, false)
	c := w.newTransaction(nil)
	if err := w.ask(c); !w.heard(err) || !confirm || c.approval == "" {
		return err
	}
	if err := approve(w, c); !w.heard(err) {
		return err
	}
	return w.signAndPerhapsSend(c)
}

func grantTransactions(w *world) error { return w.issue(&grant{terms: grantTerms()}) }

// transactUnattended has a trigger stand in for the owner, who first issues a grant if there never was one.
func transactUnattended(w *world) error {
	grants := func() []*grant {
		return slices.DeleteFunc(slices.Clone(w.model.grants), func(g *grant) bool { return g.terms == nil })
	}
	if len(grants()) == 0 {
		if err := grantTransactions(w); !w.heard(err) {
			return err
		}
	}
	under, twice := latest(w, grants()), pick(w, false, true)
	if err := w.signAndPerhapsSend(w.newTransaction(under)); !w.heard(err) || !twice {
		return err
	}
	return w.signAndPerhapsSend(w.newTransaction(under))
}

func (w *world) signAndPerhapsSend(c *call) error {
	if err := w.ask(c); !w.heard(err) || c.open == nil || pick(w, true, true, false) {
		return err
	}
	return w.broadcast(c)
}

// broadcast follows one of the latest transactions that were signed.
func broadcast(w *world) error {
	signing := latest(w, w.signedTransactions())
	if signing == nil {
		return errNothingToDo
	}
	return w.broadcast(signing)
}

// broadcast asks to send a transaction, or abandons it. Unless it is sent, the signer destroys it and its spend is given back.
func (w *world) broadcast(signing *call) error {
	m, t, c := &w.model, signing.transaction, signing.broadcast()
	c.askedAt, c.stage.Abandoned = w.earliest(), pick(w, false, false, false, true)
	m.calls = append(m.calls, c)
	err := w.ask(c)
	if !t.sent {
		m.giveBack(signing)
	}
	return err
}

func (m *model) giveBack(signing *call) {
	for _, u := range m.uses {
		if g := signing.transaction.grant; u.call == signing && g != nil {
			g.spent -= signing.micros
		}
	}
	m.uses = slices.DeleteFunc(m.uses, func(u *use) bool { return u.call == signing })
}

// forbidsTransaction is the part of forbids that is about transactions alone.
func (m *model) forbidsTransaction(c *call, now time.Time) string {
	t := c.transaction
	paysAgain := func(u *use) bool { return u.call != c && u.call.marker == c.marker && !u.mayBeLost }
	switch {
	case t.grant != nil && (t.grant.revoked || t.grant.ended):
		return "its grant has ended"
	case c.stage.Abandoned, c.stage.Broadcast && (t.sent || !t.mayBeLive):
		return "it is abandoned or sent, or has no authority"
	case c.stage.Broadcast:
		return ""
	case c.micros > microsPerCall || m.paidSince(evm.Tool, now.Add(-day))+c.micros > microsPerDay:
		return "it is over a cap"
	case slices.ContainsFunc(m.usesOf(evm.Tool, now.Add(-invoiceMemory)), paysAgain):
		return "its invoice is paid"
	}
	return ""
}

// withdrawConfirmations is what disarming and the end of all approvals do to transactions that are signed and not sent.
func (m *model) withdrawConfirmations() {
	for _, c := range m.calls {
		if t := c.transaction; t != nil && t.grant == nil {
			t.mayBeLive = false
		}
	}
}
