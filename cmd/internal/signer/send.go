package signer

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"net/http"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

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
	Lacking  string        `json:"unattended_needs,omitzero"`
	Hash     *common.Hash  `json:"transaction_hash,omitzero"`
	Evidence *evm.Evidence `json:"evidence,omitzero"`
}

// send takes a request through both decisions to the node.
func (s *Signer) send(ctx context.Context, args []byte) (*Outcome, error) {
	r, err := evm.ParseRequest(args)
	if err != nil {
		return nil, serve.BadRequest("%v", err)
	}
	t, err := r.Transaction()
	if err != nil {
		return nil, serve.BadRequest("%v", err)
	}
	name, err := journalName(r)
	if err != nil {
		return s.refuseMalformed(ctx, args)
	}
	turn := &s.turns[crc32.ChecksumIEEE([]byte(name))%uint32(len(s.turns))]
	turn.Lock()
	defer turn.Unlock()
	j, err := s.Store.readJournal(name)
	if err != nil {
		return nil, serve.Errorf(http.StatusServiceUnavailable, "journal-failed", "nothing was broadcast: %v", err)
	}
	found, err := s.examine(ctx, j, r, t)
	if err != nil {
		return nil, serve.Errorf(http.StatusBadGateway, "node-failed", "nothing was broadcast: %v", err)
	} else if found.Answer != nil {
		return found.Answer, nil
	}

	reserved, err := s.ask(ctx, args, found.Stage)
	if err != nil {
		return nil, err
	} else if !reserved.Allowed() {
		o := stopped(reserved, nil)
		if o.Status == Waiting {
			o.Lacking = s.lacking(ctx, r)
		}
		return o, nil
	}
	signed, failure := s.sign(ctx, r, t, reserved)
	try := &Try{Hash: crypto.Keccak256Hash(signed), SignedAt: time.Now().UnixMilli(), Evidence: reserved.Evidence}
	if failure == nil {
		failure = j.save(append(j.Tries, try))
	}
	stage := evm.Stage{Broadcast: true, Abandoned: failure != nil, RollupFee: found.Stage.RollupFee, Journal: true, Try: try.tag()}
	cleared, err := s.ask(ctx, args, stage)
	if err != nil {
		return nil, err // the log may hold the try, so the journal keeps it
	} else if !cleared.Allowed() {
		_ = j.save(j.Tries) // a try that stays is one that no node has seen
		return stopped(cleared, failure), nil
	}
	outcome := s.broadcast(ctx, signed, cleared)
	outcome.Evidence = reserved.Evidence
	return outcome, nil
}

// refuseMalformed has the gate record and explain a request that names no payment.
func (s *Signer) refuseMalformed(ctx context.Context, args []byte) (*Outcome, error) {
	answer, err := s.ask(ctx, args, evm.Stage{})
	return stopped(answer, nil), err
}

// examine finds out from the node all that needs no authority, so that the owner is not asked in vain.
func (s *Signer) examine(ctx context.Context, j *journal, r *evm.Request, t *evm.Transaction) (Earlier, error) {
	refuse := func(reason, format string, args ...any) Earlier {
		return Earlier{Answer: &Outcome{Status: Refused, Reason: reason, Message: fmt.Sprintf(format, args...)}}
	}
	if own := s.Wallet.Address(); t.From != own {
		return refuse("wrong_sender", "it is from %s, and the signer holds the key of %s", t.From, own), nil
	}
	ctx, cancel := context.WithTimeout(ctx, 3*nodeWait)
	defer cancel()
	chain, err := s.Node.ChainID(ctx)
	if err != nil {
		return Earlier{}, err
	} else if chain != t.ChainID {
		return refuse("wrong_node", "it is for chain %d, and the signer's node is on chain %d", t.ChainID, chain), nil
	}
	found, err := j.earlier(ctx, s.Node, r)
	if err != nil || found.Answer != nil {
		return found, err
	}
	rollupFee, err := s.Node.RollupFee(ctx, t)
	if err != nil {
		return Earlier{}, err
	}
	found.Stage.RollupFee = rollupFee.Times(2) // as with the base fee, leave room for it to double
	var balance evm.Amount
	if err := s.Node.Call(ctx, &balance, "eth_getBalance", t.From, "latest"); err != nil {
		return Earlier{}, err
	}
	if cost := t.MaxFee.Times(t.Gas).Add(t.Value).Add(rollupFee); balance.Cmp(cost) < 0 {
		return refuse("insufficient_funds", "it may cost %s wei with its fees, and %s has %s; fund the account", cost, t.From, balance), nil
	}
	return found, nil
}

// ask looks at the signer's lock only once it is the log's turn, however long that takes.
func (s *Signer) ask(ctx context.Context, args []byte, stage evm.Stage) (gate.Answer, error) {
	answer, err := s.Anchor.Decide(ctx, s.Gate, func() gate.Request {
		stage.OptIn, stage.Locked = s.OptIn, s.locked()
		return gate.Request{ID: uuid.NewString(), Tool: evm.Tool, Args: args, Stage: stage}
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
		err = cmp.Or(err, s.addGrant(reserved.Evidence, r.Grant))
	}
	return t.Signed(signature), cmp.Or(failure, err)
}

func (s *Signer) broadcast(ctx context.Context, signed []byte, cleared gate.Answer) *Outcome {
	o := &Outcome{Status: Broadcast, Hash: new(crypto.Keccak256Hash(signed))}
	var taken common.Hash
	if err := s.call(ctx, &taken, "eth_sendRawTransaction", hexutil.Bytes(signed)); err != nil {
		// A node refuses what it already has, as after an answer that was lost.
		if s.call(ctx, new(struct{}), "eth_getTransactionByHash", o.Hash) != nil {
			o.Status, o.Message = Uncertain, err.Error()
		}
	} else if taken != *o.Hash {
		o.Status, o.Message = Uncertain, "the node answered with the hash of another transaction"
	}
	if _, err := s.record(ctx, cleared, o.Status == Broadcast, o); err != nil {
		o.Message = cmp.Or(o.Message, "its outcome is not in the log: "+err.Error())
	}
	return o
}

func (s *Signer) record(ctx context.Context, call gate.Answer, completed bool, result any) (signed []byte, err error) {
	o := gate.Outcome{ID: call.ID, Index: call.Index, Status: receipt.Failed}
	if completed {
		o.Status = receipt.Completed
	}
	o.Result, err = json.Marshal(result)
	if err != nil {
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
		return fmt.Errorf("nonce %d is already used; prepare it again, with the same --id", t.Nonce)
	}
	if err := s.call(ctx, &next, "eth_getTransactionCount", t.From, "pending"); err != nil || t.Nonce <= uint64(next) {
		return err
	}
	return fmt.Errorf("its nonce is %d, and the account's next is %d; send transactions in order", t.Nonce, next)
}
