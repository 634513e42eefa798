package gate

import (
	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/reasons"
)

// observe reads a transaction's facts. Unlike other arguments, it needs the state: the terms of its grant.
func (c *call) observe(cfg *config, s *governance.State, wall int64) {
	var err error
	c.EVM, err = cfg.gov.EVM.Observe([]byte(c.exact.Value), evm.Observer{
		Stage: c.stage, Limits: s.EVMLimits,
		Pseudonym: func(text string) string { return cfg.pseudonyms.Of("evm", text) },
	})
	if err != nil {
		c.detail = " (" + redact.Text(err.Error(), redact.All) + ")"
		return
	}
	excess := cfg.gov.EVM.ExplainCap(&s.EVM, s.EVMLimits(c.EVM.Grant), c.EVM, max(wall, s.Clock))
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
		e.Record = []byte(s.Waiting(c.Approval).Signed)
	}
	return e
}
