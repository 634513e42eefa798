package buzz_test

import (
	"fmt"
	"log"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/chit/chit/buzz"
	"github.com/chit/chit/evm"
)

func Example() {
	agent := evm.Address{19: 0xa1}
	expires := time.Date(2026, 3, 1, 1, 0, 0, 0, time.UTC)
	request, err := buzz.NewRequest(agent, []uint64{8453}, []string{"exec.broadcast"}, time.Time{}, expires)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(request.Message())

	// The owner's wallet does this step.
	wallet, _ := crypto.GenerateKey()
	signature, _ := crypto.Sign(accounts.TextHash([]byte(request.Message())), wallet)

	capability, err := request.Assemble(evm.Address(crypto.PubkeyToAddress(wallet.PublicKey)), hexutil.Encode(signature))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(capability[0], capability[2])
	// Output:
	// mad:agent-auth:0x00000000000000000000000000000000000000a1:chain=8453&action=exec.broadcast&expires<1772326800
	// auth chain=8453&action=exec.broadcast&expires<1772326800
}
