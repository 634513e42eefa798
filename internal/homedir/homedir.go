// Package homedir is the private folder that holds one owner's identities,
// policy and log, and the ways of changing it that survive a crash.
package homedir

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/chit/chit/internal/logfile"
)

// The files that users and scripts may rely on.
const (
	OwnerFile  = "motebit.md"
	AgentFile  = "agent.md"
	DraftFile  = "policy.yaml"
	PolicyFile = "policy.json"
	LogDir     = logfile.Dir
)

// PseudonymFile holds the secret key behind the log's pseudonyms.
const PseudonymFile = "pseudonyms"

// A Dir is the path of a home.
type Dir string

// Find gives the home that a flag names, else CHIT_HOME, else chit in the user's configuration folder.
func Find(flag string) (Dir, error) {
	if flag == "" {
		flag = os.Getenv("CHIT_HOME")
	}
	if flag == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return "", fmt.Errorf("%w; name a home with --home", err)
		}
		flag = filepath.Join(config, "chit")
	}
	path, err := filepath.Abs(flag)
	return Dir(path), err
}

// Path names a file in the home.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}
