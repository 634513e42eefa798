package signer

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/node"
)

const (
	// paymentMemory is how long a try counts against paying again, as in the log.
	paymentMemory = 30 * 24 * time.Hour
	// maxDepth is how far back any node still has the state.
	maxDepth = 64
)

// A Fate is a node's word on a try.
type Fate string

// The fates.
const (
	Paid     Fate = "paid"
	Pending  Fate = "pending"  // the node has it, and it may yet pay
	Unseen   Fate = "unseen"   // the node does not have it, but its nonce is not used up
	Reverted Fate = "reverted" // for good
	Lapsed   Fate = "lapsed"   // another transaction has used its nonce
)

// Fate asks a node of the try's chain. A try is given up only once its nonce is used at the depth that counts as final.
func (t *Try) Fate(ctx context.Context, n *node.Client) (Fate, error) {
	// The nonce is read first: if it is used by then, the receipt that used it is there to find.
	used, err := n.NoncesUsed(ctx, t.Transaction.From, min(t.Request.Confirmations, maxDepth))
	if err != nil {
		return "", err
	}
	final := used > t.Transaction.Nonce
	mined, succeeded, err := n.Mined(ctx, t.Hash)
	switch {
	case err != nil:
		return "", err
	case mined && succeeded:
		return Paid, nil
	case mined && final:
		return Reverted, nil
	}
	known, inBlock, err := n.Knows(ctx, t.Hash)
	switch {
	case err != nil:
		return "", err
	case final && !inBlock: // some nodes go on showing a transaction that was replaced
		return Lapsed, nil
	case known:
		return Pending, nil
	}
	return Unseen, nil
}

// Earlier is what a payment's earlier tries mean for a new request.
type Earlier struct {
	// Answer, if set, settles the request, and the gate need not be asked.
	Answer *Outcome
	// Stage tells the gate which tries cannot pay beside this one.
	Stage evm.Stage
}

// Earlier asks the node what became of a payment's tries. With no node, only those with the request's own nonce are accounted for.
func (s Store) Earlier(ctx context.Context, n *node.Client, r *evm.Request) (Earlier, error) {
	j, err := s.journal(r)
	if err != nil {
		return Earlier{}, err
	}
	return j.earlier(ctx, n, r)
}

func (j *journal) earlier(ctx context.Context, n *node.Client, r *evm.Request) (Earlier, error) {
	t, err := r.Transaction()
	if err != nil {
		return Earlier{}, err
	}
	e := Earlier{Stage: evm.Stage{Journal: true}}
	for _, try := range slices.Backward(j.Tries) {
		if time.Since(time.UnixMilli(try.SignedAt)) > paymentMemory {
			continue
		}
		was, fate := try.Transaction, Unseen
		if n != nil && was.ChainID == t.ChainID {
			fate, err = try.Fate(ctx, n)
			if err != nil {
				return Earlier{}, fmt.Errorf("what became of %s, an earlier try of this payment, is not known: %w", try.Hash, err)
			}
		}
		answer := try.against(r, t, fate)
		if fate == Paid {
			return Earlier{Answer: answer}, nil
		}
		if answer == nil {
			e.Stage.Unpaid = append(e.Stage.Unpaid, try.tag())
		} else if e.Answer == nil {
			e.Answer = answer
		}
		e.Stage.Reverted = e.Stage.Reverted || fate == Reverted
	}
	return e, nil
}

// against gives the answer that this try forces on a new request, or nil if at most one of the two can pay.
func (t *Try) against(r *evm.Request, next *evm.Transaction, fate Fate) *Outcome {
	was := t.Transaction
	sameSlot := was.ChainID == next.ChainID && was.From == next.From && was.Nonce == next.Nonce
	over := fate == Lapsed || fate == Reverted
	o := &Outcome{Status: Refused, Reason: "already_paid", Hash: &t.Hash, Evidence: t.Evidence}
	switch {
	case (fate == Paid || fate == Pending) && sameSlot && bytes.Equal(t.Request.Unsigned, r.Unsigned):
		o.Status, o.Reason, o.Message = Broadcast, "", "it had already been broadcast, and was not sent again"
	case fate == Paid:
		o.Message = fmt.Sprintf("this payment was made by %s; only to pay a second time, give it a new --id", t.Hash)
	case over && sameSlot:
		const message = "its nonce is used up and it is unpaid; prepare it again, with the same --id"
		return &Outcome{Status: Refused, Reason: "nonce_used", Message: message}
	case over, sameSlot:
		return nil
	default:
		o.Message = fmt.Sprintf("an earlier try of this payment, with nonce %d, may yet be mined; "+
			"wait for it, or replace it with `chit tx prepare --rpc URL --replace %s`", was.Nonce, t.Hash)
	}
	return o
}
