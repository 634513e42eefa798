package signer_test

import (
	"os"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/internal/must"
)

func TestADisclosedTransactionIsHeldToItsFacts(t *testing.T) {
	w := newSpender(t)
	w.serve()
	path := w.confirm(w.payment("600", "--grant", w.grant("--cap", "value=1000")))
	w.send(0, "broadcast", path)
	auditor, bundle, page := must.Get(age.GenerateX25519Identity()), w.path(), w.path()
	w.Says(0, "", "audit", "export", "-o", bundle, "--disclose", "all", "--up-to", "financial", "--to", auditor.Recipient().String())
	w.Says(0, `"withheld":0,"redacted":0,"unjudged":0`,
		"audit", "report", bundle, "-o", page, "--json", "--age-identity", w.file(auditor.String()))
	for _, want := range []string{"60% of 1000", "value: 600 reserved", "leave out 1 EVM transaction,"} {
		if !strings.Contains(string(must.Get(os.ReadFile(page))), want) {
			t.Errorf("the report lacks %q", want)
		}
	}

	state, args := must.Get(gate.Check(t.Context(), w.Dir)).State, requestIn(path)
	for want, forge := range map[string]func(*evm.Facts){
		"value":   func(f *evm.Facts) { f.Value = evm.NewAmount(6) },
		"party":   func(f *evm.Facts) { f.Party++ },
		"grant":   func(f *evm.Facts) { f.Grant = "" },
		"trigger": func(f *evm.Facts) { f.Trigger = &evm.Attested{Key: 1} },
	} {
		recorded := must.Get(state.Governance.EVM.Observe(args, evm.Observer{Pseudonym: strings.ToUpper, Limits: state.EVMLimits}))
		forge(recorded)
		found := new(facts.Auditor).Compare(state, &governance.Facts{Tool: evm.Tool, EVM: recorded}, string(args), false)
		if !strings.Contains(found.False, "transaction's "+want) {
			t.Errorf("a false %s gives %+v", want, found)
		}
	}
}
