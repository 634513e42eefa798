package evm

import "encoding/binary"

// An Action is what a transaction does, as read from its calldata or, for a
// route or an order, from its attestation. It is one of transfer, approve, swap,
// deposit, withdraw, route, order and unknown.
type Action string

// The actions. Calldata that is none of the first five is unknown until attested.
const (
	actionTransfer Action = "transfer"
	actionApprove  Action = "approve"
	actionSwap     Action = "swap"
	actionDeposit  Action = "deposit"
	actionWithdraw Action = "withdraw"
	actionRoute    Action = "route"
	actionOrder    Action = "order"
	actionUnknown  Action = "unknown"
)

// A decodedCall is decoded calldata.
type decodedCall struct {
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
func decodeCall(t *Transaction) decodedCall {
	if len(t.Data) == 0 {
		return decodedCall{Action: actionTransfer, Party: t.To}
	}
	if len(t.Data) < 4 {
		return decodedCall{Action: actionUnknown, Flaw: malformedCalldata}
	}
	r := &abiReader{data: t.Data[4:]}
	c := r.call(binary.BigEndian.Uint32(t.Data), t.To)
	switch {
	case c.Flaw != "" && !r.bad || c.Action == actionUnknown:
	case r.bad || r.at != len(r.data):
		return decodedCall{Action: actionUnknown, Flaw: malformedCalldata}
	case c.Action == actionApprove && unlimited(c.Amount):
		c.Flaw = unlimitedApproval
	case !t.Value.IsZero() && c.Token != nil && (c.Action != actionSwap || t.Value.Cmp(c.Amount) != 0):
		c.Flaw = unexpectedValue
	case c.Action == actionSwap && (c.MinOut.IsZero() || c.Amount.IsZero() && t.Value.IsZero()):
		c.Flaw = emptySwap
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
func (r *abiReader) call(selector uint32, to Address) (c decodedCall) {
	switch selector {
	case 0xa9059cbb: // transfer
		c = decodedCall{Action: actionTransfer, Token: &to, Party: r.address(), Amount: r.amount()}
	case 0x23b872dd: // transferFrom
		c = decodedCall{Action: actionTransfer, Token: &to, Holder: new(r.address()), Party: r.address(), Amount: r.amount()}
	case 0x095ea7b3: // approve
		c = decodedCall{Action: actionApprove, Token: &to, Party: r.address(), Amount: r.amount()}
	case 0x39509351: // increaseAllowance
		c = decodedCall{Action: actionApprove, Token: &to, Party: r.address(), Amount: r.amount(), Flaw: additiveApproval}
	case 0x61f49ed6, 0xeb5625d9: // forceApprove, safeApprove
		c = r.tokenApproval()
	case 0xf9255c1f: // safeIncreaseAllowance
		c = r.tokenApproval()
		c.Flaw = additiveApproval
	case 0x87517c45: // Permit2's approve, which ends in an expiry
		c = r.tokenApproval()
		r.skip(1)
	case 0xd505accf: // EIP-2612 permit, which ends in a deadline and a signature
		c = decodedCall{Action: actionApprove, Token: &to, Holder: new(r.address()), Party: r.address(), Amount: r.amount()}
		r.skip(4)
	case 0x8fcbaf0c: // DAI's permit, which allows all or nothing
		c = decodedCall{Action: actionApprove, Token: &to, Holder: new(r.address()), Party: r.address()}
		r.skip(2)
		if !r.amount().IsZero() {
			c.Flaw = unlimitedApproval
		}
		r.skip(3)
	case 0x2b67b570, 0x2a2d80d1, 0xa22cb465: // Permit2's permits, and setApprovalForAll
		c = decodedCall{Action: actionUnknown, Flaw: unlimitedApproval}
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
		c = decodedCall{Action: actionDeposit, Amount: r.amount(), Party: r.address()}
	case 0xb460af94, 0xba087652: // withdraw, redeem
		c = decodedCall{Action: actionWithdraw, Amount: r.amount(), Party: r.address(), Holder: new(r.address())}
	default:
		c.Action = actionUnknown
	}
	return c
}

func (r *abiReader) tokenApproval() decodedCall {
	return decodedCall{Action: actionApprove, Token: new(r.address()), Party: r.address(), Amount: r.amount()}
}

func (r *abiReader) singleSwap(deadlines int) decodedCall {
	c := decodedCall{Action: actionSwap, Token: new(r.address()), Output: r.address()}
	r.skip(1)
	r.swapAmounts(&c, deadlines)
	r.skip(1)
	return c
}

func (r *abiReader) swapAmounts(c *decodedCall, deadlines int) {
	c.Party = r.address()
	r.skip(deadlines)
	c.Amount, c.MinOut = r.amount(), r.amount()
}

// pathSwap reads a struct whose path is a token, then a 3-byte fee and a token for each hop.
func (r *abiReader) pathSwap(deadlines int) decodedCall {
	const token, hop = len(Address{}), 3 + len(Address{})
	c := decodedCall{Action: actionSwap}
	r.expect(wordSize)
	r.expect((4 + deadlines) * wordSize)
	r.swapAmounts(&c, deadlines)
	length := r.length()
	path := r.take((length + wordSize - 1) / wordSize * wordSize)
	r.bad = r.bad || length < token+hop || (length-token)%hop != 0
	if !r.bad {
		c.Token = new(Address(path[:token]))
		c.Output = Address(path[length-token : length])
	}
	return c
}

// listSwap reads the rest of a V2 swap, whose path is an array of tokens.
func (r *abiReader) listSwap(amountIn Amount) decodedCall {
	c := decodedCall{Action: actionSwap, Amount: amountIn, MinOut: r.amount()}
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

// An abiReader reads ABI arguments in order. Once bad, it yields zeros.
type abiReader struct {
	data []byte
	at   int
	bad  bool
}

func (r *abiReader) take(n int) []byte {
	r.bad = r.bad || n > len(r.data)-r.at
	if r.bad {
		return make([]byte, wordSize)
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

func (r *abiReader) skip(n int) { r.take(n * wordSize) }

func (r *abiReader) amount() Amount { return amountFromBytes(r.take(wordSize)) }

func (r *abiReader) address() Address {
	word := r.take(wordSize)
	r.bad = r.bad || [12]byte(word) != [12]byte{}
	return Address(word[12:])
}

// length reads a count or an offset, which cannot exceed the size of the data.
func (r *abiReader) length() int {
	n := r.amount()
	r.bad = r.bad || n.Cmp(NewAmount(uint64(len(r.data)))) > 0
	if r.bad {
		return 0
	}
	return int(n.int().Int64())
}

func (r *abiReader) expect(offset int) {
	if r.length() != offset {
		r.bad = true
	}
}
