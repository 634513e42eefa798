package gate

import (
	"fmt"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/reasons"
)

// observe reads a transaction's facts. Unlike other arguments, it needs the state: the terms of its grant.
func (c *call) observe(t *terms, s *governance.State, wall int64) {
	var err error
	c.EVM, err = t.signedPolicy.EVM.Observe([]byte(c.exact.Value), evm.Observer{
		Stage: c.stage, Limits: s.EVMTerms,
		Pseudonym: func(text string) string { return t.names.Of("evm", text) },
	})
	if err != nil {
		c.detail = " (" + redact.Text(err.Error(), redact.All) + ")"
		return
	}
	excess := t.signedPolicy.EVM.ExplainCap(&s.EVM, s.EVMTerms(c.EVM.Grant), c.EVM, max(wall, s.Clock))
	if excess != "" && !s.Disarmed {
		c.detail = " (" + excess + ")"
	}
}

// evidence opens an allowed transaction's args_hash. It must be taken before the approval is used up.
func (c *call) evidence(s *governance.State) *evm.Evidence {
	if c.EVM == nil || c.Decision != governance.Allow {
		return nil
	}
	e := &evm.Evidence{Salt: c.exact.Salt, Value: c.exact.Value}
	if c.Reason == reasons.Approved {
		e.Record = []byte(s.Waiting[c.Approval].Signed)
	}
	return e
}

// An Anchor is for a caller that guards more than the agent's key can reach,
// and so cannot take the home's word for who its owner is or what they signed.
type Anchor struct {
	Owner   identity.Key
	checked *logwriter.Log
}

// Hold fails unless the policy in force is Owner's, and the state is the sum of
// the log's entries. It reads the whole log whenever the gate has opened it anew.
func (a *Anchor) Hold(tx *Tx) error {
	if owner := tx.State().Governance.OwnerKey; owner != a.Owner {
		return fmt.Errorf("the home is now governed by %s, not by the owner who opened the key", owner.DID())
	}
	if log := tx.gate.log; log != a.checked {
		if err := log.CheckCache(); err != nil {
			return err
		}
		a.checked = log
	}
	return nil
}
