package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/passkey"
)

// A Quorum asks for several approvers at or above a band. Sealing copies it,
// without the keys, into the owner's identity file.
type Quorum struct {
	Threshold int                     `json:"threshold"`
	Approvers map[string]identity.Key `json:"approvers,omitempty"`
	RiskFloor identity.Band           `json:"risk_floor,omitzero"`

	// These came with version 2.
	Passkeys map[string]*Passkey `json:"passkeys,omitzero"`
	Console  *console            `json:"console,omitzero"`
}

// A Passkey is an approver who answers in the console.
type Passkey struct {
	Key        string        `json:"key"`        // an uncompressed point of P-256, in base64url
	Credential string        `json:"credential"` // the id by which a browser finds it, in base64url
	UpTo       identity.Band `json:"up_to"`
	MaxAmount  dollars       `json:"max_amount,omitzero"` // of one call; zero is no limit
}

const ageKeyLength = 62

// console is where passkeys are used, and the age key with which it reads waiting calls.
type console struct {
	Origin string `json:"origin"`
	Key    string `json:"key"`
}

// Passkey finds an approver's passkey, or gives nil. The quorum may be nil.
func (q *Quorum) Passkey(name string) *Passkey {
	if q == nil {
		return nil
	}
	return q.Passkeys[name]
}

func (q *Quorum) check() error {
	if q == nil {
		return nil
	}
	if err := q.checkPasskeys(); err != nil {
		return err
	}
	distinct := map[string]bool{}
	for _, key := range q.Approvers {
		distinct[string(key[:])] = true
	}
	for _, p := range q.Passkeys {
		distinct[p.Key] = true
	}
	if q.Threshold < 1 || q.Threshold > len(distinct) || len(distinct) < len(q.Approvers)+len(q.Passkeys) {
		return fmt.Errorf("the quorum needs %d approvers, each with a key of their own, and lists %d keys", q.Threshold, len(distinct))
	}
	return nil
}

func (q *Quorum) checkPasskeys() error {
	if (len(q.Passkeys) > 0) != (q.Console != nil) {
		return errors.New("passkeys and console go together; `chit approver add` writes both")
	}
	if q.Console == nil {
		return nil
	}
	origin, err := passkey.ParseOrigin(q.Console.Origin)
	if err != nil {
		return fmt.Errorf("the console's origin: %w", err)
	}
	if origin != q.Console.Origin {
		return fmt.Errorf("write the console's origin as browsers do: %s", origin)
	}
	if len(q.Console.Key) != ageKeyLength || !strings.HasPrefix(q.Console.Key, "age1") {
		return errors.New("the console's key is not an age key; `chit approver add` writes it")
	}
	for _, name := range slices.Sorted(maps.Keys(q.Passkeys)) {
		if _, twice := q.Approvers[name]; twice {
			return fmt.Errorf("%.80q is under both approvers and passkeys, and would count twice", name)
		}
		if err := q.Passkeys[name].check(name); err != nil {
			return fmt.Errorf("the passkey of %.80q: %w", name, err)
		}
	}
	return nil
}

func (p *Passkey) check(name string) error {
	if p == nil || name == "" || p.Credential == "" {
		return errors.New("it needs a name, a key, a credential and up_to")
	}
	if _, err := passkey.ParseKey(p.Key); err != nil {
		return err
	}
	return new(passkey.Bytes).UnmarshalText([]byte(p.Credential))
}

// lint refuses limits that could never apply, and warns of a passkey that has none.
func (q *Quorum) lint(refuse, warn *problems) {
	if q == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(q.Passkeys)) {
		p, key := q.Passkeys[name], "quorum.passkeys."+name
		switch {
		case p == nil:
		case p.UpTo < q.RiskFloor:
			refuse.add(key, "up_to is below the quorum's risk_floor, %s, so this approver could approve nothing", q.RiskFloor)
		case p.MaxAmount > 0 && p.UpTo < identity.Money:
			refuse.add(key, "max_amount needs up_to: R4_MONEY")
		case p.MaxAmount == 0 && p.UpTo == identity.Money:
			warn.add(key, "it has no max_amount, so it approves any amount")
		}
	}
}

// Stated gives the quorum as an identity file states it.
func (q *Quorum) Stated() *identity.Quorum {
	if q == nil {
		return nil
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(q.Approvers)), maps.Keys(q.Passkeys))
	slices.Sort(names)
	return &identity.Quorum{Threshold: q.Threshold, Approvers: names, RiskFloor: &q.RiskFloor}
}

// Matches reports whether an identity file states this quorum.
func (q *Quorum) Matches(stated *identity.Quorum) bool {
	if q == nil || stated == nil {
		return q == nil && stated == nil
	}
	floor := identity.Read
	if stated.RiskFloor != nil {
		floor = *stated.RiskFloor
	}
	return q.Threshold == stated.Threshold && q.RiskFloor == floor &&
		slices.Equal(q.Stated().Approvers, slices.Sorted(slices.Values(stated.Approvers)))
}
