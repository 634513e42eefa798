package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
)

// A grantReach is the limits for which a Motebit grant has no member. The owner signs them in the order that puts it in force.
type grantReach struct {
	senders []string
	perCall int64
}

func (r *grantReach) flags(cmd *cobra.Command) {
	cmd.Flags().Var(microFlag{&r.perCall}, "per-call-micro", "spend at most `N` in one call")
	cmd.Flags().StringArrayVar(&r.senders, "for", nil, "cover only this `SENDER`; repeat it for more")
}

func (r *grantReach) given(cmd *cobra.Command) bool {
	return r.senders != nil || cmd.Flags().Changed("per-call-micro")
}

// checkReach refuses a grant that would not cover whom, or what, its owner may think.
func (g *globals) checkReach(cmd *cobra.Command, r *grantReach, spends bool) error {
	if cmd.Flags().Changed("per-call-micro") {
		switch {
		case r.perCall <= 0 || r.perCall > canon.MaxInt:
			return errors.New("--per-call-micro must be above zero and below 2^53")
		case !spends:
			return errors.New("a grant that spends needs --max-micro or --window-micro, beside --per-call-micro")
		}
	}
	view, err := g.view(cmd)
	if err != nil {
		return err
	}
	gov := view.State.Governance
	if r.senders == nil && slices.Contains(slices.Collect(maps.Values(gov.Senders)), policy.RoleGuest) {
		return errors.New("the policy lists a guest, so say whom the grant is for with --for SENDER; " +
			"whoever opens the home directly is " + policy.LocalSender)
	}
	for _, name := range r.senders {
		if name == "" || gov.Role(view.Pseudonyms.Sender(name)) == policy.RoleBlocked {
			return fmt.Errorf("--for: the policy does not admit %.80q; name one of its senders, or %s", name, policy.LocalSender)
		}
	}
	return nil
}

// add puts a signed grant in force. One that is bound to terms has its limits in them.
func (r *grantReach) add(ctx context.Context, s *home.OwnerSession, signed, terms []byte) (int64, error) {
	if terms != nil {
		return s.AddGrant(ctx, s.Owner.Key, signed, terms)
	}
	return s.AddGrantFor(ctx, s.Owner.Key, signed, r.senders, r.perCall)
}
