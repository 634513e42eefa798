package gate

import (
	"os"
	"slices"
	"testing"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/cli"
	"github.com/chit/chit/internal/ui"
	"github.com/chit/chit/test/kit"
)

// `with FILE MEMBER chit ARGS...` runs chit with a member of a JSON file in place of the argument ID.
func init() {
	programs["with"] = func() {
		value := got(canon.Parse(read(os.Args[1]))).Text(os.Args[2])
		os.Args = os.Args[3:]
		os.Args[slices.Index(os.Args, "ID")] = value
		os.Exit(ui.Main(cli.Root()))
	}
}

func TestScripts(t *testing.T) { kit.Scripts(t, "scripts") }
