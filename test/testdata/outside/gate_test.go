package outside

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
)

// Like released_test.go, this file compiles against the first release.

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return content
}

func exportedKey(t *testing.T) crypto.Signer {
	t.Helper()
	block, _ := pem.Decode(read(t, os.Getenv("AGENT_KEY_FILE")))
	if block == nil {
		t.Fatal("the exported key is not PEM")
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	check(t, err)
	return key.(crypto.Signer)
}

func TestTheGateOfAHome(t *testing.T) {
	g, err := gate.Open(t.Context(), os.Getenv("CHIT_HOME"), exportedKey(t))
	check(t, err)
	defer g.Close()
	answer, err := g.Decide(t.Context(), gate.Request{Tool: "search", Args: []byte(`{"q":"terms"}`)})
	check(t, err)
	if !answer.Allowed() {
		t.Fatalf("%+v", answer)
	}
	_, err = g.Record(t.Context(), gate.Outcome{Index: answer.Index, Result: []byte(`"found"`)})
	check(t, err)
}

func TestTheStartUpChecks(t *testing.T) {
	home := os.Getenv("CHIT_HOME")
	_, err := gate.Check(t.Context(), home)
	check(t, err)

	documents := governance.Documents{
		Owner: string(read(t, home, "motebit.md")), Agent: string(read(t, home, "agent.md")), Policy: read(t, home, "policy.json"),
	}
	_, err = governance.Load(documents)
	check(t, err)
	documents.Owner, documents.Agent = documents.Agent, documents.Owner
	if _, err := governance.Load(documents); err == nil {
		t.Error("the agent passed for the owner")
	}
}
