package gate_test

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log"
	"os"
	"time"

	"filippo.io/age"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/must"
)

// This opens a home that `chit init` made, with the agent's key as the owner
// exported it: `chit identity export --agent -o agent.pem`, which gives PKCS #8 PEM.
func ExampleOpen() {
	ctx := context.Background()
	text, err := os.ReadFile("agent.pem")
	if err != nil {
		log.Fatal(err)
	}
	block, _ := pem.Decode(text)
	if block == nil {
		log.Fatal("agent.pem holds no key")
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		log.Fatal(err)
	}
	g, err := gate.Open(ctx, os.Getenv("CHIT_HOME"), key.(crypto.Signer))
	if err != nil {
		log.Print(err)
		return
	}
	defer g.Close()

	answer, err := g.Decide(ctx, gate.Request{Tool: "search", Args: []byte(`{"query":"weather"}`)})
	if err != nil || !answer.Allowed() {
		fmt.Println("not allowed:", answer.Message, err)
		return
	}
	// Act here, and then say what came of it.
	receipt, err := g.Record(ctx, gate.Outcome{Index: answer.Index, Result: []byte(`"sunny"`)})
	fmt.Println(string(receipt), err)
}

// This seals a policy in a new home, and asks its gate.
func Example() {
	ctx := context.Background()
	dir, agentKey := newHome(`
max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R3_EXECUTE
tools:
  search: {risk: R0_READ}
  deploy: {risk: R3_EXECUTE}
  pay: {risk: R4_MONEY}
`)
	defer os.RemoveAll(dir)

	g, err := gate.Open(ctx, dir, agentKey)
	if err != nil {
		log.Print(err)
		return
	}
	defer g.Close()
	for _, tool := range []string{"search", "deploy", "pay"} {
		answer, err := g.Decide(ctx, gate.Request{Tool: tool})
		fmt.Println(tool, answer.Decision, err)
	}
	// Output:
	// search allow <nil>
	// deploy ask <nil>
	// pay deny <nil>
}

// newHome seals rules in a temporary folder, under keys that it keeps nowhere. Real homes come from `chit init`.
func newHome(rules string) (dir string, agentKey crypto.Signer) {
	newIdentity := func(name string) (crypto.Signer, []byte) {
		public, private, err := ed25519.GenerateKey(nil)
		if err != nil {
			log.Fatal(err)
		}
		return private, must.Get(identity.New(identity.Key(public), name, time.Now()).Sign(private))
	}
	change := gate.Change{
		Policy:    must.Get(policy.Parse([]byte(rules))),
		Recipient: must.Get(age.GenerateX25519Identity()).Recipient().String(),
	}
	change.Owner, change.OwnerFile = newIdentity("owner")
	change.Agent, change.AgentFile = newIdentity("agent")
	dir = must.Get(os.MkdirTemp("", "home"))
	must.Get(gate.Seal(context.Background(), dir, change))
	return dir, change.Agent
}
