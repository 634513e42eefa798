package facts

import (
	"bytes"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
)

// transaction observes a request again, and compares all but the pseudonyms and what the signer said of itself.
func (f *Finding) transaction(s *governance.State, recorded *evm.Facts, value string, redacted bool) {
	if recorded == nil || redacted || recorded.Grant != "" && s.EVMLimits(recorded.Grant) == nil {
		f.Unjudged = true // a grant is unknown without a replay, or once this very entry has swept it away
		return
	}
	// A flaw is a fact like any other, so the error adds nothing.
	observer := evm.Observer{Stage: recorded.Stage, Limits: s.EVMLimits, Pseudonym: func(string) string { return "?" }}
	read, _ := s.Governance.EVM.Observe([]byte(value), observer)
	if read.Stated && recorded.Flaw == evm.MalformedRequest {
		f.Unjudged = true // logs hold such refusals from before movements could be stated
		return
	}
	got, want := masked(*recorded), masked(*read)
	for _, doc := range []canon.Doc{got, want} {
		for member := range doc.Members() {
			if name := member.Text(); !bytes.Equal(got.Get(name), want.Get(name)) {
				f.refute("the transaction's "+name, string(got.Get(name)), string(want.Get(name)))
			}
		}
	}
}

// masked keeps of each pseudonym only that it is there.
func masked(f evm.Facts) canon.Doc {
	pseudonyms := []*string{&f.Request, &f.Payment, &f.Slot}
	for _, attested := range []**evm.Attested{&f.Slippage, &f.Attestation, &f.Trigger} {
		if *attested != nil {
			*attested = new(**attested)
			pseudonyms = append(pseudonyms, &(*attested).ID)
		}
	}
	for _, p := range pseudonyms {
		if *p != "" {
			*p = "?"
		}
	}
	doc, _ := canon.Marshal(&f) // what cannot be written has no members, and so differs
	return doc
}
