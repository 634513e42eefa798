package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/node"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
)

// txGuards is the gate as it can be consulted with no signing key.
type txGuards struct {
	*gate.View
	dir homedir.Dir
}

func (g *globals) txGuards(cmd *cobra.Command) (*txGuards, error) {
	dir, view, err := g.viewWithDir(cmd)
	if err != nil {
		return nil, err
	}
	return &txGuards{view, dir}, nil
}

func (t *txGuards) policy() *evm.Policy { return t.State.Governance.EVM }

func (t *txGuards) checkChains() error {
	if p := t.policy(); p == nil || len(p.Chains) == 0 {
		return errors.New("the sealed policy allows no chain; add evm.chains to policy.yaml and run `chit policy seal`")
	}
	return nil
}

func (t *txGuards) checkNode(cmd *cobra.Command, node *node.Client) error {
	if err := t.checkChains(); err != nil {
		return err
	}
	id, err := node.ChainID(cmd.Context())
	if err == nil && t.policy().Chain(id) == nil {
		err = fmt.Errorf("the node is on chain %d, which is not in the sealed policy", id)
	}
	return err
}

// A txVerdict is what the guards make of a transaction. Passing them is no authority to sign.
type txVerdict struct {
	Status  string       `json:"status"` // awaiting_signature or refused
	Reason  string       `json:"reason,omitzero"`
	Message string       `json:"message,omitzero"`
	Hash    *common.Hash `json:"transaction_hash,omitzero"` // of an earlier try
	Review  []string     `json:"review"`
}

// earlier is what the signer would make of the payment's earlier tries, if the request is for it.
func (t *txGuards) earlier(cmd *cobra.Command, client *node.Client, r *evm.Request) (signer.Earlier, error) {
	store := signer.Store{Home: t.dir}
	own, _ := store.Address() // with no signer it is nobody's
	if r.From != own {
		return signer.Earlier{}, nil
	}
	return store.Earlier(cmd.Context(), client, r)
}

func (t *txGuards) check(cmd *cobra.Command, client *node.Client, r *evm.Request) (*txVerdict, error) {
	earlier, err := t.earlier(cmd, client, r)
	if err != nil {
		return nil, err
	}
	if o := earlier.Answer; o != nil && client != nil {
		if o.Status == signer.Broadcast {
			o.Reason = "already_paid"
			o.Message = fmt.Sprintf("this very transaction has been broadcast, as %s", o.Hash)
		}
		review, err := r.Review()
		return &txVerdict{Status: "refused", Reason: o.Reason, Message: o.Message, Hash: o.Hash, Review: review}, err
	}
	args, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	answer, err := t.Explain(gate.Request{Tool: evm.Tool, Args: args, Stage: earlier.Stage}, time.Now(), nil)
	if err != nil {
		return nil, err
	}
	v := &txVerdict{Status: "awaiting_signature"}
	if answer.Decision == governance.Deny {
		v = &txVerdict{Status: "refused", Reason: string(answer.Reason), Message: answer.Message}
	}
	v.Review, err = r.Review()
	return v, err
}

// show writes the review to text, or the whole verdict to stdout as JSON.
func (v *txVerdict) show(cmd *cobra.Command, text io.Writer, asJSON bool) error {
	if asJSON {
		if err := printable.JSON(cmd.OutOrStdout(), v); err != nil {
			return err
		}
	} else {
		for _, line := range v.Review {
			fmt.Fprintln(text, printable.Safe(line))
		}
	}
	if v.Reason != "" {
		ui.Say(cmd, "refused (%s): %s", v.Reason, v.Message)
		return ui.ExitRefused
	}
	ui.Say(cmd, "it passes the guards, and awaits its wallet's signature")
	return nil
}

// reviewCall decodes a waiting call for its approver, if it is a transaction.
func reviewCall(tool, args string) []string {
	if tool != evm.Tool {
		return nil
	}
	r, err := evm.ParseRequest([]byte(args))
	var lines []string
	if err == nil {
		lines, err = r.Review()
	}
	if err != nil {
		return []string{"this transaction cannot be decoded; do not approve it"}
	}
	return lines
}

func (g *globals) txCheckCommand() *cobra.Command {
	var attachments []string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Decode a transaction and hold it to the guards",
		Long: `Decode a transaction and hold it to the guards, with no key and no network, recording nothing.

FILE is a prepared transaction, or a whole one as a wallet writes it. The exit status is 0 when it
passes and 1 when it is refused.`,
		Example: "  chit tx check pay.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			guards, err := g.txGuards(cmd)
			if err != nil {
				return err
			}
			r, draft, err := readTxFile(cmd, args[0])
			if err == nil && draft != nil {
				r, err = draft.Request(guards.policy(), time.Now().Add(defaultRequestLife))
			}
			if err == nil {
				err = attach(cmd, r, attachments)
			}
			if err != nil {
				return err
			}
			verdict, err := guards.check(cmd, nil, r)
			if err != nil {
				return err
			}
			return verdict.show(cmd, cmd.OutOrStdout(), asJSON)
		},
	}
	attachFlag(cmd, &attachments)
	jsonFlag(cmd, &asJSON)
	return cmd
}
