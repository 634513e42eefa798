package receipt

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// A Tally is one identity's own experience of each agent that has worked for
// it. It is nobody else's reputation, and nothing that decides reads it.
//
// A receipt that another agent signed counts as handed to the identity. Of one
// that the identity signed, the receipts nested directly in it count. What
// others delegated in their turn is their own experience, and never counts.
//
// A Tally is not safe for concurrent use.
type Tally struct {
	// DelegatedOnly leaves out receipts that are not inside one of the identity's own.
	DelegatedOnly bool
	// Repeats is how many receipts were met again and not counted again.
	Repeats int

	self    string
	seen    map[[32]byte]struct{}
	parties map[string]*Counterparty
	parser  canon.Parser
	scratch []byte
}

// A Counterparty is what a Tally holds on one agent. The times are that
// agent's own claims, in Unix milliseconds.
type Counterparty struct {
	ID        string `json:"motebit_id"`
	FirstSeen int64  `json:"first_seen_at"`
	LastSeen  int64  `json:"last_seen_at"`
	Completed int    `json:"completed"`
	Failed    int    `json:"failed"`
	Denied    int    `json:"denied"`
}

// NewTally starts the empty tally of the identity with an id.
func NewTally(id string) *Tally {
	return &Tally{self: normalID(id), seen: map[[32]byte]struct{}{}, parties: map[string]*Counterparty{}}
}

// normalID gives the same text for every way of writing an id.
func normalID(id string) string {
	if key, ok := sig.KeyFromDID(id); ok {
		return key.SovereignID()
	}
	if lower := strings.ToLower(id); sig.SameID(id, lower) {
		return lower
	}
	return id
}

// Add counts an execution receipt. It checks no signature: the caller must have verified the receipt.
func (t *Tally) Add(verified []byte) error {
	doc, err := t.parser.Parse(verified)
	if err != nil {
		return err
	}
	if normalID(doc.Text("motebit_id")) == t.self {
		for _, child := range doc.Get("delegation_receipts").Items() {
			t.count(child.Doc())
		}
	} else if !t.DelegatedOnly {
		t.count(doc)
	}
	return nil
}

func (t *Tally) count(doc canon.Doc) {
	id := doc.Text("motebit_id")
	name := normalID(id)
	if name == t.self {
		return
	}
	// A signer can make many signatures of one text, so the digest leaves it out.
	t.scratch = doc.AppendWithout(t.scratch[:0], "signature")
	digest := sha256.Sum256(t.scratch)
	if _, again := t.seen[digest]; again {
		t.Repeats++
		return
	}
	t.seen[digest] = struct{}{}
	at := doc.Int("completed_at")
	p := t.parties[name]
	if p == nil {
		p = &Counterparty{ID: id, FirstSeen: at}
		t.parties[name] = p
	} else if p.ID != id {
		p.ID = name
	}
	p.FirstSeen, p.LastSeen = min(p.FirstSeen, at), max(p.LastSeen, at)
	switch doc.Text("status") {
	case Completed:
		p.Completed++
	case Failed:
		p.Failed++
	default:
		p.Denied++
	}
}

// Counterparties lists the agents, the longest known first.
func (t *Tally) Counterparties() []Counterparty {
	list := make([]Counterparty, 0, len(t.parties))
	for _, p := range t.parties {
		list = append(list, *p)
	}
	slices.SortFunc(list, func(a, b Counterparty) int {
		return cmp.Or(cmp.Compare(a.FirstSeen, b.FirstSeen), cmp.Compare(a.ID, b.ID))
	})
	return list
}
