package signer

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/receipt"
)

// nodeWait bounds each step at the node, so that all of them fit in one HTTP exchange.
const nodeWait = 6 * time.Second

// A Status is how far a transaction got. None of them means that it settled.
type Status string

// The statuses.
const (
	Refused   Status = "refused"               // nothing left the signer
	Waiting   Status = "awaiting_confirmation" // nor here
	Broadcast Status = "broadcast"
	// Uncertain is a transaction that went to the node, which did not take it or did not say so.
	Uncertain Status = "uncertain"
)

// An Outcome is the answer to one request.
type Outcome struct {
	Status   Status        `json:"status"`
	Reason   string        `json:"reason,omitzero"`
	Message  string        `json:"message,omitzero"`
	Approval string        `json:"approval,omitzero"`
	Hash     *common.Hash  `json:"transaction_hash,omitzero"`
	Evidence *evm.Evidence `json:"evidence,omitzero"`
}

// send takes a request through both decisions to the node.
func (s *Signer) send(ctx context.Context, args []byte) (*Outcome, error) {
	r, err := evm.ParseRequest(args)
	if err != nil {
		return nil, serve.Errorf(http.StatusBadRequest, "bad-request", "%v", err)
	}
	t, err := r.Transaction()
	if err != nil {
		return nil, serve.Errorf(http.StatusBadRequest, "bad-request", "%v", err)
	}
	if own := evm.Address(s.Wallet.Address()); t.From != own {
		message := fmt.Sprintf("it is from %s, and the signer holds the key of %s", t.From, own)
		return &Outcome{Status: Refused, Reason: "wrong_sender", Message: message}, nil
	}
	var chain hexutil.Uint64
	if err := s.call(ctx, &chain, "eth_chainId"); err != nil {
		return nil, serve.Errorf(http.StatusBadGateway, "node-failed", "%v", err)
	}
	if uint64(chain) != t.ChainID {
		message := fmt.Sprintf("it is for chain %d, and the signer's node is on chain %d", t.ChainID, chain)
		return &Outcome{Status: Refused, Reason: "wrong_node", Message: message}, nil
	}

	reserved, err := s.ask(ctx, args, evm.Stage{})
	if err != nil || !reserved.Allowed() {
		return stopped(reserved, nil), err
	}
	signed, failure := s.sign(ctx, r, t, reserved)
	cleared, err := s.ask(ctx, args, evm.Stage{Broadcast: true, Abandoned: failure != nil})
	if err != nil || !cleared.Allowed() {
		return stopped(cleared, failure), err
	}
	outcome := s.broadcast(ctx, signed, cleared)
	outcome.Evidence = reserved.Evidence
	return outcome, nil
}

// ask looks at the signer's lock only once it is the log's turn, however long that takes.
func (s *Signer) ask(ctx context.Context, args []byte, stage evm.Stage) (gate.Answer, error) {
	answer, err := s.Anchor.Decide(ctx, s.Gate, func() gate.Request {
		stage.OptIn, stage.Locked = s.OptIn, s.locked()
		return gate.Request{Tool: evm.Tool, Args: args, Stage: stage}
	})
	if err != nil {
		return gate.Answer{}, serve.Errorf(http.StatusServiceUnavailable, "gate-failed", "nothing was broadcast: %v", err)
	}
	return answer, nil
}

func stopped(answer gate.Answer, failure error) *Outcome {
	o := &Outcome{Status: Refused, Reason: string(answer.Reason), Message: answer.Message}
	if answer.Decision == governance.Ask {
		o.Status, o.Approval = Waiting, answer.Approval
	} else if failure != nil {
		o.Message = failure.Error()
	}
	return o
}

// sign acts on a reservation and records that. Where no owner confirmed it, the receipt is the evidence.
func (s *Signer) sign(ctx context.Context, r *evm.Request, t *evm.Transaction, reserved gate.Answer) ([]byte, error) {
	signature, failure := s.Wallet.SignTransaction(r.Unsigned)
	if failure == nil {
		failure = s.simulate(ctx, r, t)
	}
	record, err := s.record(ctx, reserved, failure == nil, "signed")
	if reserved.Evidence.Record == nil {
		reserved.Evidence.Record = record
	}
	return t.Signed(signature), cmp.Or(failure, err)
}

func (s *Signer) broadcast(ctx context.Context, signed []byte, cleared gate.Answer) *Outcome {
	o := &Outcome{Status: Broadcast, Hash: new(crypto.Keccak256Hash(signed))}
	var taken common.Hash
	if err := s.call(ctx, &taken, "eth_sendRawTransaction", hexutil.Bytes(signed)); err != nil {
		o.Status, o.Message = Uncertain, err.Error()
	} else if taken != *o.Hash {
		o.Status, o.Message = Uncertain, "the node answered with the hash of another transaction"
	}
	if _, err := s.record(ctx, cleared, o.Status == Broadcast, o); err != nil {
		o.Message = cmp.Or(o.Message, "its outcome is not in the log: "+err.Error())
	}
	return o
}

func (s *Signer) record(ctx context.Context, call gate.Answer, completed bool, result any) (signed []byte, err error) {
	o := gate.Outcome{Index: call.Index, Status: receipt.Failed}
	if completed {
		o.Status = receipt.Completed
	}
	if o.Result, err = json.Marshal(result); err != nil {
		return nil, err
	}
	return s.Gate.Record(ctx, o)
}

func (s *Signer) call(ctx context.Context, result any, method string, params ...any) error {
	ctx, cancel := context.WithTimeout(ctx, nodeWait)
	defer cancel()
	return s.Node.Call(ctx, result, method, params...)
}

// simulate finds what would waste the fee or the reservation. The node sees no signature yet.
func (s *Signer) simulate(ctx context.Context, r *evm.Request, t *evm.Transaction) error {
	if err := s.checkNonce(ctx, t); err != nil {
		return err
	}
	call := t.RPCArgs()
	delete(call, "nonce")
	var returned hexutil.Bytes
	if err := s.call(ctx, &returned, "eth_call", call, "latest"); err != nil {
		return fmt.Errorf("it fails in simulation: %w", err)
	}
	return r.CheckResult(returned)
}

// checkNonce also refuses to skip a nonce. Such a transaction would lie in the
// node's queue, to be set off after a revocation or with other days' spend.
func (s *Signer) checkNonce(ctx context.Context, t *evm.Transaction) error {
	var mined, next hexutil.Uint64
	if err := s.call(ctx, &mined, "eth_getTransactionCount", t.From, "latest"); err != nil || t.Nonce == uint64(mined) {
		return err
	}
	if t.Nonce < uint64(mined) {
		return fmt.Errorf("nonce %d is already used, perhaps by this same payment; look at the chain", t.Nonce)
	}
	if err := s.call(ctx, &next, "eth_getTransactionCount", t.From, "pending"); err != nil || t.Nonce <= uint64(next) {
		return err
	}
	return fmt.Errorf("its nonce is %d, and the account's next is %d; send transactions in order", t.Nonce, next)
}
