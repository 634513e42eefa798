package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/canon"
)

// messageVersion numbers the requests and answers that pass between two machines.
const messageVersion = 1

// readMessage reads what another machine wrote, which must have the given members.
func readMessage(cmd *cobra.Command, path string, into any, members ...string) error {
	text, err := readFileOrStdin(cmd, path)
	if err != nil {
		return err
	}
	doc, err := canon.Parse(text)
	if err != nil {
		return fmt.Errorf("%s is not JSON: %w", path, err)
	}
	return decodeMessage(path, doc, into, members...)
}

func decodeMessage(path string, doc canon.Doc, into any, members ...string) error {
	for _, name := range members {
		if doc.Get(name).Missing() {
			return fmt.Errorf("%s lacks %s, so it is not the file that this step takes; see --help", path, name)
		}
	}
	if doc.Has("version") && doc.Int("version") != messageVersion {
		return fmt.Errorf("%s is from another version of chit", path)
	}
	if err := doc.Value().Decode(into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
