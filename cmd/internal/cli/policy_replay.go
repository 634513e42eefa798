package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/payload"
)

// replayCommand is chit-verify's replay, with what the owner of a home can add to a draft's answer.
func (g *globals) replayCommand() *cobra.Command {
	var payloads bool
	prepare := func(cmd *cobra.Command, args []string, o *audit.ReplayOptions) error {
		switch {
		case payloads && (o.Draft == nil || len(args) > 0):
			return errors.New("--payloads is for --policy, on the home's own log")
		case o.Draft == nil || len(args) > 0 || !payloads && g.passphraseFile == "":
			return nil
		}
		return g.withHome(func(cmd *cobra.Command, h *home.Home, _ []string) error { return rereadPayloads(cmd, h, o) })(cmd, nil)
	}
	cmd := verifycli.Replay("chit audit replay", g.ownLog, prepare)
	cmd.Flags().BoolVar(&payloads, "payloads", false,
		"with --policy, ask for the passphrase and judge the stored arguments; --passphrase-file implies it")
	return cmd
}

// rereadPayloads lets a replay read each call's arguments again, under its draft.
func rereadPayloads(cmd *cobra.Command, h *home.Home, o *audit.ReplayOptions) error {
	view, err := h.View(cmd.Context())
	if err != nil {
		return err
	}
	requests, err := openRequests(cmd, h)
	if err != nil {
		return err
	}
	view.Adopt(o.Draft)
	o.Pseudonym = view.Pseudonyms.Sender
	o.Reread = func(e *audit.Entry) (governance.Facts, bool) {
		r, ok := requests(e)
		if !ok {
			return governance.Facts{}, false
		}
		facts, err := view.Facts(r)
		return facts, err == nil
	}
	return nil
}

// openRequests unlocks the vault. Its function gives the request behind a decision, unless the payload is gone.
func openRequests(cmd *cobra.Command, h *home.Home) (func(*audit.Entry) (gate.Request, bool), error) {
	owner, err := h.Unlock(cmd.Context())
	if err != nil {
		return nil, err
	}
	payloads := &payload.Reader{Home: os.DirFS(string(h.Dir)), Keys: owner.Vault.Identities()}
	return func(e *audit.Entry) (gate.Request, bool) {
		p, err := payloads.Find(e.Index, e.Call.Sensitivity, e.PayloadHash())
		if err != nil {
			return gate.Request{}, false
		}
		return gate.Request{Tool: e.Call.Tool, Args: []byte(p.Value), Sender: p.Sender, Session: p.Session, Dir: p.Dir}, true
	}, nil
}
