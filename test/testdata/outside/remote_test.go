package outside

import (
	"os"
	"testing"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
)

func TestADaemon(t *testing.T) {
	daemon, err := remote.Dial(os.Getenv("DAEMON"), string(read(t, os.Getenv("TOKEN_FILE"))))
	check(t, err)
	defer daemon.Close()
	var client gate.Client = daemon

	answer, err := client.Decide(t.Context(), gate.Request{Tool: "search"})
	check(t, err)
	if !answer.Allowed() {
		t.Fatalf("%+v", answer)
	}
	_, err = client.Record(t.Context(), gate.Outcome{Index: answer.Index, Result: []byte(`"found"`)})
	check(t, err)

	answer, err = client.Decide(t.Context(), gate.Request{Tool: "deploy"})
	check(t, err)
	if answer.Allowed() {
		t.Errorf("%+v", answer)
	}
}
