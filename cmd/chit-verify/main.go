// Command chit-verify is chit for auditors: it verifies, replays and reports,
// and holds no code for signing keys or the network.
package main

import (
	"os"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/verifycli"
)

func main() { os.Exit(ui.Main(verifycli.Root())) }
