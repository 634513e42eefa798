package tx

import (
	"encoding/binary"

	"github.com/chit/chit/evm"
)

const wordSize = 32

// TransferData is the calldata of an ERC-20 transfer.
func TransferData(to evm.Address, amount evm.Amount) []byte { return tokenData(0xa9059cbb, to, amount) }

// ApproveData is the calldata of an ERC-20 approval.
func ApproveData(spender evm.Address, amount evm.Amount) []byte {
	return tokenData(0x095ea7b3, spender, amount)
}

// balanceData is the calldata of balanceOf, for ERC-20 and ERC-721 alike.
func balanceData(holder evm.Address) []byte {
	return tokenData(0x70a08231, holder, evm.Amount{})[:4+wordSize]
}

func tokenData(selector uint32, party evm.Address, amount evm.Amount) []byte {
	data := make([]byte, 4+2*wordSize)
	binary.BigEndian.PutUint32(data, selector)
	copy(data[4+12:], party[:])
	amount.BigInt().FillBytes(data[4+wordSize:])
	return data
}
