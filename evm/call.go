package evm

import (
	"encoding/binary"
	"math/big"
)

// An Action is what a transaction does, as read from its calldata or, for a
// route or an order, from its attestation.
type Action string

// The actions. Calldata that is none of the first five is Unknown until attested.
const (
	Transfer Action = "transfer"
	Approve  Action = "approve"
	Swap     Action = "swap"
	Deposit  Action = "deposit"
	Withdraw Action = "withdraw"
	Route    Action = "route"
	Order    Action = "order"
	Unknown  Action = "unknown"
)

// A Call is decoded calldata.
type Call struct {
	Action Action
	// Token is what Amount counts. It is nil when only the chain's coin is given up.
	Token  *Address
	Amount Amount
	// Party is who receives, or who is approved.
	Party Address
	// Holder is whose tokens or shares move, if the calldata names someone.
	Holder *Address
	// Output and MinOut are a swap's proceeds. NativeOut says that they arrive unwrapped.
	Output    Address
	MinOut    Amount
	NativeOut bool
	// Flaw, if set, is why no policy may allow the call.
	Flaw Reason
}

// decodeCall reads a transaction's calldata. It accepts only the one encoding
// that Solidity writes, so that a contract cannot read other arguments than these.
func decodeCall(t *Transaction) Call {
	if len(t.Data) == 0 {
		return Call{Action: Transfer, Party: t.To}
	}
	if len(t.Data) < 4 {
		return Call{Action: Unknown, Flaw: MalformedCalldata}
	}
	r := &words{data: t.Data[4:]}
	c := r.call(binary.BigEndian.Uint32(t.Data), t.To)
	switch {
	case c.Flaw != "" && !r.bad || c.Action == Unknown:
	case r.bad || r.at != len(r.data):
		return Call{Action: Unknown, Flaw: MalformedCalldata}
	case c.Action == Approve && unlimited(c.Amount):
		c.Flaw = UnlimitedApproval
	case !t.Value.IsZero() && c.Token != nil && (c.Action != Swap || t.Value.Cmp(c.Amount) != 0):
		c.Flaw = UnexpectedValue
	case c.Action == Swap && (c.MinOut.IsZero() || c.Amount.IsZero() && t.Value.IsZero()):
		c.Flaw = EmptySwap
	}
	return c
}

// unlimited covers 2^256−1 and its near misses, Permit2's 2^160−1, and the
// 2^96−1 that some governance tokens treat the same way.
func unlimited(a Amount) bool {
	bits := a.int().BitLen()
	return bits >= 128 || bits == 96 && a.Add(NewAmount(1)).int().BitLen() == 97
}

// Calls are read in the order of their arguments: Go runs the method calls in a
// composite literal from left to right.
func (r *words) call(selector uint32, to Address) (c Call) {
	switch selector {
	case 0xa9059cbb: // transfer
		c = Call{Action: Transfer, Token: &to, Party: r.address(), Amount: r.amount()}
	case 0x23b872dd: // transferFrom
		c = Call{Action: Transfer, Token: &to, Holder: new(r.address()), Party: r.address(), Amount: r.amount()}
	case 0x095ea7b3: // approve
		c = Call{Action: Approve, Token: &to, Party: r.address(), Amount: r.amount()}
	case 0x39509351: // increaseAllowance
		c = Call{Action: Approve, Token: &to, Party: r.address(), Amount: r.amount(), Flaw: AdditiveApproval}
	case 0x61f49ed6, 0xeb5625d9: // forceApprove, safeApprove
		c = r.tokenApproval()
	case 0xf9255c1f: // safeIncreaseAllowance
		c = r.tokenApproval()
		c.Flaw = AdditiveApproval
	case 0x87517c45: // Permit2's approve, which ends in an expiry
		c = r.tokenApproval()
		r.skip(1)
	case 0xd505accf: // EIP-2612 permit, which ends in a deadline and a signature
		c = Call{Action: Approve, Token: &to, Holder: new(r.address()), Party: r.address(), Amount: r.amount()}
		r.skip(4)
	case 0x8fcbaf0c: // DAI's permit, which allows all or nothing
		c = Call{Action: Approve, Token: &to, Holder: new(r.address()), Party: r.address()}
		if r.skip(2); !r.amount().IsZero() {
			c.Flaw = UnlimitedApproval
		}
		r.skip(3)
	case 0x2b67b570, 0x2a2d80d1, 0xa22cb465: // Permit2's permits, and setApprovalForAll
		c = Call{Action: Unknown, Flaw: UnlimitedApproval}
	case 0x414bf389, 0xa026383e: // exactInputSingle, of V3 and Slipstream
		c = r.singleSwap(1)
	case 0x04e45aaf: // the same in Router02, which has no deadline
		c = r.singleSwap(0)
	case 0xc04b8d59: // exactInput
		c = r.pathSwap(1)
	case 0xb858183f:
		c = r.pathSwap(0)
	case 0x38ed1739, 0x5c11d795: // V2 swapExactTokensForTokens, and its fee-on-transfer form
		c = r.listSwap(r.amount())
	case 0x18cbafe5, 0x791ac947: // swapExactTokensForETH
		c = r.listSwap(r.amount())
		c.NativeOut = true
	case 0x7ff36ab5, 0xb6f9de95: // swapExactETHForTokens
		c = r.listSwap(Amount{})
		c.Token = nil
	case 0x6e553f65: // ERC-4626 deposit
		c = Call{Action: Deposit, Amount: r.amount(), Party: r.address()}
	case 0xb460af94, 0xba087652: // withdraw, redeem
		c = Call{Action: Withdraw, Amount: r.amount(), Party: r.address(), Holder: new(r.address())}
	default:
		c.Action = Unknown
	}
	return c
}

func (r *words) tokenApproval() Call {
	return Call{Action: Approve, Token: new(r.address()), Party: r.address(), Amount: r.amount()}
}

func (r *words) singleSwap(deadlines int) Call {
	c := Call{Action: Swap, Token: new(r.address()), Output: r.address()}
	r.skip(1)
	r.swapTerms(&c, deadlines)
	r.skip(1)
	return c
}

func (r *words) swapTerms(c *Call, deadlines int) {
	c.Party = r.address()
	r.skip(deadlines)
	c.Amount, c.MinOut = r.amount(), r.amount()
}

// pathSwap reads a struct whose path is a token, then a 3-byte fee and a token for each hop.
func (r *words) pathSwap(deadlines int) Call {
	const token, hop = len(Address{}), 3 + len(Address{})
	c := Call{Action: Swap}
	r.expect(wordSize)
	r.expect((4 + deadlines) * wordSize)
	r.swapTerms(&c, deadlines)
	length := r.length()
	path := r.take((length + wordSize - 1) / wordSize * wordSize)
	if r.bad = r.bad || length < token+hop || (length-token)%hop != 0; !r.bad {
		c.Token, c.Output = new(Address(path[:token])), Address(path[length-token:length])
	}
	return c
}

// listSwap reads the rest of a V2 swap, whose path is an array of tokens.
func (r *words) listSwap(amountIn Amount) Call {
	c := Call{Action: Swap, Amount: amountIn, MinOut: r.amount()}
	r.expect(r.at + 3*wordSize)
	c.Party = r.address()
	r.skip(1)
	length := r.length()
	r.bad = r.bad || length < 2
	c.Token = new(r.address())
	for i := 1; i < length && !r.bad; i++ {
		c.Output = r.address()
	}
	return c
}

const wordSize = 32

// words reads ABI arguments in order. Once bad, it yields zeros.
type words struct {
	data []byte
	at   int
	bad  bool
}

func (r *words) take(n int) []byte {
	if r.bad = r.bad || n > len(r.data)-r.at; r.bad {
		return make([]byte, wordSize)
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

func (r *words) skip(n int) { r.take(n * wordSize) }

func (r *words) amount() Amount { return amountOf(new(big.Int).SetBytes(r.take(wordSize))) }

func (r *words) address() Address {
	word := r.take(wordSize)
	r.bad = r.bad || [12]byte(word) != [12]byte{}
	return Address(word[12:])
}

// length reads a count or an offset, which cannot exceed the size of the data.
func (r *words) length() int {
	n := r.amount()
	if r.bad = r.bad || n.Cmp(NewAmount(uint64(len(r.data)))) > 0; r.bad {
		return 0
	}
	return int(n.int().Int64())
}

func (r *words) expect(offset int) {
	if r.length() != offset {
		r.bad = true
	}
}

// TransferData is the calldata of an ERC-20 transfer.
func TransferData(to Address, amount Amount) []byte { return tokenData(0xa9059cbb, to, amount) }

// ApproveData is the calldata of an ERC-20 approval.
func ApproveData(spender Address, amount Amount) []byte {
	return tokenData(0x095ea7b3, spender, amount)
}

// BalanceData is the calldata of balanceOf, for ERC-20 and ERC-721 alike.
func BalanceData(holder Address) []byte { return tokenData(0x70a08231, holder, Amount{})[:4+wordSize] }

func tokenData(selector uint32, party Address, amount Amount) []byte {
	data := make([]byte, 4+2*wordSize)
	binary.BigEndian.PutUint32(data, selector)
	copy(data[4+12:], party[:])
	amount.int().FillBytes(data[4+wordSize:])
	return data
}
