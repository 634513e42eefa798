package settle

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/internal/check"
)

const (
	transferTopic = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"
	approvalTopic = "0x8c5be1e5ebec7d5bd14f71427d1e84f3dd0314c0f7b2291e5b200ac8c7c3b925"
	// systemAddress logs transfers of the chain's own coin, where EIP-7708 is in force.
	systemAddress = "0xfffffffffffffffffffffffffffffffffffffffe"

	transferSelector = "\xa9\x05\x9c\xbb"
	approveSelector  = "\x09\x5e\xa7\xb3"
)

// coin stands for the chain's own coin where a token's address would be.
var coin evm.Address

// A transfer is an ERC-20 Transfer log, or an Approval log, which has the same form.
type transfer struct {
	token, from, to evm.Address
	amount          *big.Int
}

func transfers(receipt *wire.Receipt, topic string) (found []transfer) {
	first := common.HexToHash(topic)
	system := evm.Address(common.HexToAddress(systemAddress))
	for _, log := range receipt.Logs {
		if len(log.Topics) != 3 || log.Topics[0] != first || len(log.Data) != 32 || log.Address == coin {
			continue
		}
		t := transfer{log.Address, evm.Address(log.Topics[1][12:]), evm.Address(log.Topics[2][12:]), new(big.Int).SetBytes(log.Data)}
		if t.token == system {
			t.token = coin
		}
		found = append(found, t)
	}
	return found
}

// tokenCall reads tx as a call of an ERC-20 function that takes an address and an amount.
func tokenCall(tx *wire.SignedTransaction, selector string) (transfer, bool) {
	if tx.To == nil || *tx.To == coin || len(tx.Data) < 68 || string(tx.Data[:4]) != selector {
		return transfer{}, false
	}
	return transfer{*tx.To, tx.From, evm.Address(tx.Data[16:36]), new(big.Int).SetBytes(tx.Data[36:68])}, true
}

// checkMovements compares the logs with what was expected. A status of 1 is not
// enough: a token may return false, or keep a fee, without reverting.
func checkMovements(c *check.Run, tx *wire.SignedTransaction, result *wire.Receipt, stated []evm.Movement) {
	var expected []movement
	for _, m := range stated {
		expected = append(expected, movement(m))
	}
	paid, isTransfer := tokenCall(tx, transferSelector)
	allowed, isApprove, approvalLogged := allowance(tx, result)
	switch {
	case isTransfer && !slices.ContainsFunc(expected, func(m movement) bool { return m.token(paid) && is(m.To, paid.to) }):
		amount := paid.amount.String()
		expected = append(expected, movement{Token: paid.token, From: &paid.from, To: &paid.to, Min: amount, Max: amount})
	case isApprove && !approvalLogged:
		c.NotProved("allowance_unproven", "read the allowance from the token",
			"the token logged no approval of %s for %s", allowed.amount, allowed.to)
	case stated == nil && len(tx.Data) > 0 && !isApprove:
		c.NotProved("movements_unstated", "", "nothing signed says what this call should move, so its effect is not established")
		return
	}
	logged := transfers(result, transferTopic)
	moved := []foundMovement{}
	for _, m := range expected {
		if amount := m.check(c, tx, logged); amount != nil {
			moved = append(moved, foundMovement{Token: m.Token, From: m.From, To: m.To, Amount: amount.String()})
			c.Fact("moved", "%s %s", amount, m.describe())
		}
	}
	c.Detail("movements", moved)
	if isTransfer && withinAmount(tx, paid, logged) {
		// A token that keeps a fee logs it as leaving the sender, for an account that the sender does not choose.
		expected = append(expected, movement{Token: paid.token, From: &paid.from})
	}
	for _, t := range logged {
		checkExpected(c, tx, t, expected)
	}
	if len(tx.Data) > 0 {
		c.NotChecked("balances: token movements are read from logs, which are each token's own word")
	}
}

// withinAmount reports whether no more of a transfer's token left the sender, all told, than its amount.
func withinAmount(tx *wire.SignedTransaction, paid transfer, logged []transfer) bool {
	left := new(big.Int)
	for _, t := range logged {
		if t.token == paid.token && t.from == tx.From {
			left.Add(left, t.amount)
		}
	}
	return left.Cmp(paid.amount) <= 0
}

// A movement is an expected one, with the methods that compare it with logs.
type movement evm.Movement

// A foundMovement is the amount that was found for an expected movement.
type foundMovement struct {
	Token  evm.Address  `json:"token"`
	From   *evm.Address `json:"from,omitzero"`
	To     *evm.Address `json:"to,omitzero"`
	Amount string       `json:"amount"`
}

// checkExpected objects to anything that left the sender and that no movement accounts for.
func checkExpected(c *check.Run, tx *wire.SignedTransaction, t transfer, expected []movement) {
	if t.from != tx.From || t.to == tx.From || t.amount.Sign() == 0 || t.token == coin && t.amount.Cmp(tx.Value) == 0 ||
		slices.ContainsFunc(expected, func(m movement) bool { return m.sign(t) != 0 }) {
		return
	}
	// Any contract can log a transfer from anyone, so only a named token's log makes the proof invalid.
	report := c.NotProved
	if slices.ContainsFunc(expected, func(m movement) bool { return m.token(t) }) {
		report = c.Fail
	}
	report("unexpected_movement", "look at the sender's balance",
		"%s %s also left the sender, for %s", t.amount, assetName(t.token), t.to)
}

// check gives the amount that moved, or nil if it is unknown or out of bounds.
func (m movement) check(c *check.Run, tx *wire.SignedTransaction, logged []transfer) *big.Int {
	// Without logs of the coin, only the transaction's own value can be seen.
	unlogged := m.Token == coin && !slices.ContainsFunc(logged, m.token)
	if unlogged && tx.To != nil {
		logged = []transfer{{coin, tx.From, *tx.To, tx.Value}}
	}
	net, seen := new(big.Int), false
	for _, t := range logged {
		sign := m.sign(t)
		net.Add(net, new(big.Int).Mul(t.amount, big.NewInt(sign)))
		seen = seen || sign > 0
	}
	least, most, _ := wire.Bounds(evm.Movement(m)) // checked when the evidence was opened
	within := net.Cmp(least) >= 0 && (most == nil || net.Cmp(most) <= 0)
	switch {
	case unlogged && (!seen || !within):
		c.NotProved("balance_unproven", "read the account's balance before and after the block",
			"%s %s was expected, but coin that contracts pass on leaves no log", m.span(), m.describe())
	case !within:
		c.Fail("movement_mismatch", "treat it as not settled", "%s %s was expected, but the logs show %s", m.span(), m.describe(), net)
	default:
		return net
	}
	return nil
}

// sign says whether t adds to the movement, takes from it, or is no part of it.
func (m movement) sign(t transfer) int64 {
	forward := (m.From == nil || *m.From == t.from) && (m.To == nil || *m.To == t.to)
	back := (m.From == nil || *m.From == t.to) && (m.To == nil || *m.To == t.from)
	switch {
	case !m.token(t), forward && back && (m.From == nil || m.To == nil): // paying oneself is no gain or loss
		return 0
	case forward:
		return 1
	case back:
		return -1
	}
	return 0
}

func (m movement) token(t transfer) bool { return m.Token == t.token }

func (m movement) span() string {
	switch m.Max {
	case m.Min:
		return m.Min
	case "":
		return "at least " + m.Min
	}
	return m.Min + " to " + m.Max
}

func (m movement) describe() string {
	text := assetName(m.Token)
	if m.From != nil {
		text += " from " + m.From.String()
	}
	if m.To != nil {
		text += " to " + m.To.String()
	}
	return text
}

func assetName(token evm.Address) string {
	if token == coin {
		return "wei"
	}
	return fmt.Sprintf("of token %s", token)
}

func is(account *evm.Address, want evm.Address) bool { return account != nil && *account == want }

func (t transfer) equal(u transfer) bool {
	return t.token == u.token && t.from == u.from && t.to == u.to && t.amount.Cmp(u.amount) == 0
}
