package node

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/chit/chit/evm/internal/wire"
)

// Nodes answer in JSON, and roots cover RLP. A layout lists the members that
// make up the RLP, in order: #name is a quantity, and any other name is bytes
// or a list. A wrong layout cannot yield a wrong proof, only a root that differs.
const (
	headerLayout = "parentHash sha3Uncles miner stateRoot transactionsRoot receiptsRoot logsBloom " +
		"#difficulty #number #gasLimit #gasUsed #timestamp extraData mixHash nonce"
	// forkLayout is what forks have added to the header. It ends at the first that is absent.
	forkLayout = "#baseFeePerGas withdrawalsRoot #blobGasUsed #excessBlobGas parentBeaconBlockRoot " +
		"requestsHash blockAccessListHash #slotNumber"
	dynamicLayout = "#chainId #nonce #maxPriorityFeePerGas #maxFeePerGas #gas to #value input accessList"
	depositType   = 0x7e // of the OP Stack, where one opens every block
	postExecType  = 0x7d // of the OP Stack too, where one may close a block
)

func transactionLayout(kind byte) string {
	switch kind {
	case 0:
		return "#nonce #gasPrice #gas to #value input #v #r #s"
	case 1:
		return "#chainId #nonce #gasPrice #gas to #value input accessList #yParity #r #s"
	case 2:
		return dynamicLayout + " #yParity #r #s"
	case 3:
		return dynamicLayout + " #maxFeePerBlobGas blobVersionedHashes #yParity #r #s"
	case 4:
		return dynamicLayout + " authorizationList #yParity #r #s"
	case depositType:
		return "sourceHash from to #mint #value #gas #isSystemTx input"
	// The rest are Arbitrum's: a deposit, two calls from its parent chain, a retry and its ticket, and what opens every block.
	case 0x64:
		return "#chainId requestId from to #value"
	case 0x65:
		return "#chainId from #nonce #maxFeePerGas #gas to #value input"
	case 0x66:
		return "#chainId requestId from #maxFeePerGas #gas to #value input"
	case 0x68:
		return "#chainId #nonce from #maxFeePerGas #gas to #value input ticketId refundTo #maxRefund #submissionFeeRefund"
	case 0x69:
		return "#chainId requestId from #l1BaseFee #depositValue #maxFeePerGas #gas " +
			"retryTo #retryValue beneficiary #maxSubmissionFee refundTo retryData"
	case 0x6a:
		return "#chainId input"
	}
	return ""
}

// itemLayout is the layout of the objects in a list.
func itemLayout(list string) string {
	switch list {
	case "accessList":
		return "address storageKeys"
	case "authorizationList":
		return "#chainId address #nonce #yParity #r #s"
	}
	return "address topics data"
}

// An object is a block, a transaction or a receipt as a node gives it.
type object map[string]any

func (o object) text(name string) string {
	text, _ := o[name].(string)
	return text
}

func (o object) hash() common.Hash { return common.HexToHash(o.text("hash")) }

// kind is the EIP-2718 type, which old nodes leave out.
func (o object) kind() byte {
	n, _ := hexutil.DecodeUint64(o.text("type"))
	return byte(n)
}

// encode gives the RLP of o's members, after the type byte if there is one.
func (o object) encode(kind byte, layout string) ([]byte, error) {
	fields, err := o.fields(layout)
	if err != nil {
		return nil, err
	}
	raw, err := rlp.EncodeToBytes(fields)
	if kind != 0 {
		raw = append([]byte{kind}, raw...)
	}
	return raw, err
}

func (o object) fields(layout string) (fields []any, err error) {
	for name := range strings.FieldsSeq(layout) {
		name, quantity := strings.CutPrefix(name, "#")
		value := o[name]
		if value == nil && name == "yParity" {
			value = o["v"]
		}
		field, err := convert(name, value, quantity)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func convert(name string, value any, quantity bool) (any, error) {
	switch value := value.(type) {
	case nil:
		if strings.HasSuffix(name, "List") {
			return []any{}, nil
		}
		return []byte{}, nil
	case bool:
		return value, nil
	case map[string]any:
		return object(value).fields(itemLayout(name))
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var err error
			items[i], err = convert(name, item, false)
			if err != nil {
				return nil, err
			}
		}
		return items, nil
	case string:
		digits, ok := strings.CutPrefix(value, "0x")
		if quantity { // some nodes pad them
			digits = strings.TrimLeft(digits, "0")
			digits = "0"[:len(digits)%2] + digits
		}
		if raw, err := hex.DecodeString(digits); ok && err == nil {
			return raw, nil
		}
	}
	return nil, fmt.Errorf("the node gave a %s that is not hex", name)
}

// header rebuilds a block's header, and checks it against the hash that the node states.
func (o object) header() ([]byte, *wire.Header, error) {
	layout := headerLayout
	for name := range strings.FieldsSeq(forkLayout) {
		if o[strings.TrimPrefix(name, "#")] == nil {
			break
		}
		layout += " " + name
	}
	raw, err := o.encode(0, layout)
	if err != nil {
		return nil, nil, err
	}
	header, err := wire.ParseHeader(raw)
	if err != nil || header.Hash != o.hash() {
		return nil, nil, errors.New("a header does not have the hash that the node states: " +
			"the node is wrong, or this chain's headers are not Ethereum's")
	}
	return raw, header, nil
}

func (o object) transaction() ([]byte, error) {
	if o.kind() == postExecType { // its input is its whole body, in no further list
		body, err := hexutil.Decode(o.text("input"))
		return append([]byte{postExecType}, body...), err
	}
	layout := transactionLayout(o.kind())
	if layout == "" {
		return nil, fmt.Errorf("one is of type %#x, which chit cannot encode, and the node does not give its bytes; "+
			"use a node that has eth_getRawTransactionByHash", o.kind())
	}
	return o.encode(o.kind(), layout)
}

func (o object) receipt() ([]byte, error) {
	layout := "#status #cumulativeGasUsed logsBloom logs"
	if len(o.text("root")) > len("0x") {
		layout = "root #cumulativeGasUsed logsBloom logs" // before Byzantium
	}
	if o.kind() == depositType && o["depositReceiptVersion"] != nil {
		layout += " #depositNonce #depositReceiptVersion"
	}
	return o.encode(o.kind(), layout)
}
