package gate

import (
	"context"

	"github.com/chit/chit/governance/facts"
)

// site is where a request would run, which holds its paths and commands to the disk.
func (cfg *config) site(r Request) *facts.Site {
	return &facts.Site{
		Policy: cfg.gov.SealedPolicy, Dir: r.Dir, Project: r.Project, Home: string(cfg.dir), Protect: r.Protect, Remote: r.Remote,
		Unscreened: r.Unscreened,
	}
}

// Screen takes out of a call's result, which is JSON, what a search or git has shown of files that the policy denies.
// An adapter must pass the results of searches and command lines through it before the model gets them, or else
// set [Request.Unscreened]. It records nothing.
func (g *Gate) Screen(_ context.Context, r Request, result []byte) ([]byte, error) {
	args, err := exactJSON("arguments", r.Args, "{}")
	if err != nil {
		return nil, err
	}
	return g.config.Load().site(r).Screen(r.Tool, args.Value(), result)
}
