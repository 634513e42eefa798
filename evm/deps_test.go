package evm_test

import (
	"os/exec"
	"strings"
	"testing"
)

// go-ethereum is under the LGPL, and docs/install.md tells distributors which packages link it.
func TestTheGateAndTheGuardsLinkNoGoEthereum(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "./tx", "../gate/...", "../governance/...", "../audit")
	out, err := list.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "chit/gate\n") {
		t.Fatalf("%v: %s", err, out)
	}
	for path := range strings.Lines(string(out)) {
		if strings.Contains(path, "go-ethereum") {
			t.Errorf("they link %s", strings.TrimSpace(path))
		}
	}
}
