package tx_test

import (
	"fmt"
	"time"

	"github.com/chit/chit/evm/tx"
)

func Example() {
	draft, err := tx.ParseDraft([]byte(`{
		"chainId": 1, "nonce": 0, "gas": 21000, "maxFeePerGas": "1000000000", "value": "1000",
		"from": "0x1111111111111111111111111111111111111111", "to": "0x2222222222222222222222222222222222222222"
	}`))
	if err != nil {
		panic(err)
	}
	request, err := draft.Request(nil, time.Now().Add(10*time.Minute))
	if err != nil {
		panic(err)
	}
	prepared, err := tx.Prepare(request)
	if err != nil {
		panic(err)
	}
	fmt.Println(prepared.Review[0])
	// Output: pay 1000 wei (0.000000000000001 of the chain's coin) to 0x2222222222222222222222222222222222222222
}
