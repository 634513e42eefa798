// Command chit decides whether an AI agent may act, keeps signed evidence of
// it, and checks that evidence offline.
package main

import (
	"os"

	"github.com/chit/chit/cmd/internal/cli"
	"github.com/chit/chit/cmd/internal/ui"
)

func main() { os.Exit(ui.Main(cli.RootFor(os.Args[1:]))) }
