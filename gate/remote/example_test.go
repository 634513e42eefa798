package remote_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
)

// This asks a daemon, with a token from `chit daemon token bot -o bot.token`,
// and waits up to a minute if the owner must approve.
func ExampleDial() {
	ctx := context.Background()
	token, err := os.ReadFile("bot.token")
	if err != nil {
		log.Fatal(err)
	}
	client, err := remote.Dial("/run/chit/gate.sock", string(token))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	request := gate.Request{Tool: "deploy", Args: []byte(`{"version":"1.2"}`)}
	answer, err := client.Decide(ctx, request)
	if err == nil {
		wait, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		answer, err = gate.Await(wait, client, request, answer)
	}
	if err != nil || !answer.Allowed() {
		fmt.Println("not allowed:", answer.Message, err)
		return
	}
	// Act here, and then say what came of it.
	receipt, err := client.Record(ctx, gate.Outcome{Index: answer.Index})
	fmt.Println(string(receipt), err)
}

// A daemon that cannot be reached allows nothing.
func ExampleClient_Decide() {
	client, err := remote.Dial("unix:testdata/absent.sock", "token")
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	answer, err := client.Decide(context.Background(), gate.Request{Tool: "search"})
	fmt.Println(answer.Decision, err != nil)
	// Output: deny true
}
