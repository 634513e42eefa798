package gate

import (
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/evm"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/receipt/settle"
)

// observe reads a transaction's facts. Unlike other arguments, it needs the state: the terms of its grant.
func (c *call) observe(t *terms, s *governance.State, wall int64) {
	var err error
	c.EVM, err = t.charter.EVM.Observe([]byte(c.exact.Value), evm.Observer{
		Stage: c.stage, Terms: s.EVMTerms,
		Pseudonym: func(text string) string { return t.names.Of("evm", text) },
	})
	if err != nil {
		c.detail = " (" + redact.Text(err.Error(), redact.All) + ")"
	} else if excess := t.charter.EVM.Excess(&s.EVM, s.EVMTerms(c.EVM.Grant), c.EVM, max(wall, s.Clock)); excess != "" && !s.Disarmed {
		c.detail = " (" + excess + ")"
	}
}

// evidence opens an allowed transaction's args_hash. It must be taken before the approval is used up.
func (c *call) evidence(s *governance.State) *settle.Evidence {
	if c.EVM == nil || c.Decision != governance.Allow {
		return nil
	}
	e := &settle.Evidence{Salt: c.exact.Salt, Value: c.exact.Value}
	if c.Reason == governance.Approved {
		e.Record = s.Waiting[c.Approval].Signed
	}
	return e
}
