package receipt

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// A Record is one identity's own experience of each agent that has worked for
// it. It is nobody else's reputation, and nothing that decides reads it.
//
// A receipt that another agent signed counts as handed to the identity. Of one
// that the identity signed, the receipts nested directly in it count. What
// others delegated in their turn is their own experience, and never counts.
type Record struct {
	// DelegatedOnly leaves out receipts that are not inside one of the identity's own.
	DelegatedOnly bool
	// Repeats is how many receipts were met again and not counted again.
	Repeats int

	self    string
	seen    map[[32]byte]struct{}
	parties map[string]*Counterparty
}

// A Counterparty is what a Record holds on one agent. The times are that
// agent's own claims, in Unix milliseconds.
type Counterparty struct {
	ID        string `json:"motebit_id"`
	FirstSeen int64  `json:"first_seen_at"`
	LastSeen  int64  `json:"last_seen_at"`
	Completed int    `json:"completed"`
	Failed    int    `json:"failed"`
	Denied    int    `json:"denied"`
}

// A Dealing is what one receipt adds to a Record.
type Dealing struct {
	digest     [32]byte
	id, status string
	at         int64
}

// NewRecord starts the empty record of the identity with an id.
func NewRecord(id string) *Record {
	return &Record{self: oneSpelling(id), seen: map[[32]byte]struct{}{}, parties: map[string]*Counterparty{}}
}

// oneSpelling gives the same text for every way of writing an id.
func oneSpelling(id string) string {
	if key, ok := sig.KeyFromDID(id); ok {
		return key.SovereignID()
	}
	if lower := strings.ToLower(id); sig.SameID(id, lower) {
		return lower
	}
	return id
}

// Dealings lists what an execution receipt would add. It is safe for concurrent use.
func (r *Record) Dealings(doc canon.Doc) (dealings []Dealing) {
	add := func(doc canon.Doc) {
		if id := doc.Text("motebit_id"); oneSpelling(id) != r.self {
			// A signer can make many signatures of one text, so the digest leaves it out.
			digest := sha256.Sum256(doc.AppendWithout(make([]byte, 0, len(doc.Value())), "signature"))
			dealings = append(dealings, Dealing{digest, id, doc.Text("status"), doc.Int("completed_at")})
		}
	}
	if oneSpelling(doc.Text("motebit_id")) == r.self {
		for _, child := range doc.Get("delegation_receipts").Items() {
			add(child.Doc())
		}
	} else if !r.DelegatedOnly {
		add(doc)
	}
	return dealings
}

// Add counts the dealings of a receipt that has been verified.
func (r *Record) Add(dealings []Dealing) {
	for _, d := range dealings {
		if _, again := r.seen[d.digest]; again {
			r.Repeats++
			continue
		}
		r.seen[d.digest] = struct{}{}
		name := oneSpelling(d.id)
		p := r.parties[name]
		if p == nil {
			p = &Counterparty{ID: d.id, FirstSeen: d.at}
			r.parties[name] = p
		} else if p.ID != d.id {
			p.ID = name
		}
		p.FirstSeen, p.LastSeen = min(p.FirstSeen, d.at), max(p.LastSeen, d.at)
		switch d.status {
		case "completed":
			p.Completed++
		case "failed":
			p.Failed++
		default:
			p.Denied++
		}
	}
}

// Counterparties lists the agents, the longest known first.
func (r *Record) Counterparties() []Counterparty {
	list := make([]Counterparty, 0, len(r.parties))
	for _, p := range r.parties {
		list = append(list, *p)
	}
	slices.SortFunc(list, func(a, b Counterparty) int {
		return cmp.Or(cmp.Compare(a.FirstSeen, b.FirstSeen), cmp.Compare(a.ID, b.ID))
	})
	return list
}
