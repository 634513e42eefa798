package chit

import (
	"iter"
	"slices"
	"strings"

	"github.com/chit/chit/internal/check"
)

// A demand is an option that only some types of artifact are held to. Were it
// ignored for the rest, a sender could escape it by sending another type.
type demand struct {
	flag  string
	types []string
}

func demandsOf(o *Options) (demands []demand) {
	add := func(given bool, flag string, types ...string) {
		if given {
			demands = append(demands, demand{flag, types})
		}
	}
	logs := []string{"log", "bundle"}
	tokens := []string{"delegation-token", "delegation-chain"}
	add(o.Head != "", "head", append(logs, "audit-chain", "audit-log", "buzz-audit-chain")...)
	add(o.Checkpoint != nil, "checkpoint", append(logs, "inclusion-proof", "consistency-proof")...)
	add(o.AgeIdentity != nil, "age-identity", "bundle")
	add(len(o.Witnesses) > 0, "witness", logs...)
	add(o.Fleet != "", "fleet", logs...)
	add(o.Verdict != "", "expect-verdict", "approval-decision")
	add(o.Grant != nil, "grant", tokens...)
	add(o.Subject != nil, "subject", append(tokens, "standing-delegation")...)
	add(o.Audience != "", "audience", "auth-token")
	add(o.Content != "", "content", "content-artifact")
	scoped := []string{"capability", "signed-grant", "grant"}
	owned := slices.Concat(scoped, []string{"nostr-event", "attested-event", "owner-attestation"})
	add(o.Owners != nil, "owner", owned...)
	add(o.Agent != "", "agent", owned...)
	add(o.Action != "", "action", scoped...)
	add(o.Chain != 0, "chain", append(scoped, "settlement-proof", "slippage-guard", "route-attestation", "vault-attestation", "order-attestation")...)
	add(o.Stream != "", "stream", "audit-log", "buzz-audit-chain")
	add(o.BlockHash != "", "block-hash", "settlement-proof")
	return demands
}

// held fails an input that passes without any artifact in it meeting a demand.
// A lone artifact takes the failure itself; after many, it is one more result.
func held(o *Options, results iter.Seq[Result]) iter.Seq[Result] {
	if demandsOf(o) == nil {
		return results
	}
	return func(yield func(Result) bool) {
		unmet, count := demandsOf(o), 0
		var last Result
		for r := range results {
			if count++; count > 1 && !yield(last) {
				return
			}
			last, unmet = r, slices.DeleteFunc(unmet, func(d demand) bool { return !r.Valid || slices.Contains(d.types, r.Type) })
		}
		if count > 1 && len(unmet) > 0 {
			if !yield(last) {
				return
			}
			last = Result{Source: "--" + unmet[0].flag, Type: "unknown"}
		}
		for _, d := range unmet {
			last.Status, last.Valid, last.Unproven = Invalid, false, nil
			last.Errors = append(last.Errors, check.Problem{
				Code: "nothing_to_hold", Hint: "check that this is the file you meant, or leave the flag out",
				Message: "--" + d.flag + " applies only to the type " + strings.Join(d.types, " or ") + ", and there is none here",
			})
		}
		if count > 0 {
			yield(last)
		}
	}
}
