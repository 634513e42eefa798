package node_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/chit/chit/evm/node"
)

func Example() {
	// This stands in for a node.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"jsonrpc": "2.0", "id": 1, "result": "0x2105"}`)
	}))
	defer server.Close()

	client, err := node.New(server.URL)
	if err != nil {
		panic(err)
	}
	fmt.Println(client.ChainID(context.Background()))
	// Output: 8453 <nil>
}
