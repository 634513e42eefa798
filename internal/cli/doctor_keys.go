package cli

import (
	"errors"
	"io/fs"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
)

func checkPermissions(_ *cobra.Command, dir homedir.Dir) []finding {
	if runtime.GOOS == "windows" {
		return []finding{healthy("not checked on Windows; keep the home inside your own profile")}
	}
	var found []finding
	secrets, _ := fs.Glob(os.DirFS(string(dir)), custody.KeysDir+"/*") // only a pattern can be wrong
	for _, name := range append([]string{".", custody.VaultFile}, secrets...) {
		if info, err := os.Stat(dir.Path(name)); err == nil && custody.Exposed(info) {
			found = append(found, problem("run: chmod go= "+dir.Path(name)+"; if others may have read a key, rotate it",
				"%s is open to other users", dir.Path(name)))
		}
	}
	if found == nil {
		return []finding{healthy("the home and its secrets are closed to other users")}
	}
	return found
}

func checkIdentities(_ *cobra.Command, dir homedir.Dir) []finding {
	var found []finding
	for _, name := range []string{homedir.OwnerFile, homedir.AgentFile} {
		if p, err := readIdentity(dir.Path(name)); err != nil {
			found = append(found, problem("put back your latest copy of it; it is signed, and cannot be edited by hand", "%v", err))
		} else {
			found = append(found, healthy("%s is well signed, as %s", name, p.file.ID))
		}
	}
	return found
}

const restoreAdvice = "run `chit identity restore` with the recovery seed, or `chit identity recover` with the guardian"

func (g *globals) checkVault(cmd *cobra.Command, dir homedir.Dir) []finding {
	path := dir.Path(custody.VaultFile)
	if _, err := custody.ReadSealed(path); errors.Is(err, custody.ErrExposed) {
		return nil // checkPermissions has said so
	} else if err != nil {
		return []finding{problem(restoreAdvice, "%v", err)}
	}
	owner, err := readIdentity(dir.Path(homedir.OwnerFile))
	if g.passphraseFile == "" || err != nil {
		return []finding{healthy("it is an age file; it was not opened, which needs --passphrase-file")}
	}
	passphrase, err := g.passphrase(cmd, "owner's passphrase")
	if err != nil {
		return []finding{problem("correct the passphrase file", "%v", err)}
	}
	vault, err := custody.OpenVault(dir, passphrase)
	if err != nil {
		return []finding{problem("check the passphrase; failing that, "+restoreAdvice, "%v", err)}
	}
	if _, held := vault.Owner(owner.file.Key()); !held {
		return []finding{problem(restoreAdvice, "it does not hold the key that %s names", homedir.OwnerFile)}
	}
	return []finding{healthy("it opens, and holds the owner's key")}
}

func checkAgentKey(_ *cobra.Command, dir homedir.Dir) []finding {
	agent, err := readIdentity(dir.Path(homedir.AgentFile))
	if err != nil {
		return nil // checkIdentities has said so
	}
	public := agent.file.Key()
	keyring := custody.InKeyring(dir, public)
	restore := "run `chit identity restore --agent --no-keyring`"
	var found []finding
	switch _, err := custody.LoadAgent(dir, public); {
	case errors.Is(err, custody.ErrExposed): // checkPermissions has said so
	case err != nil && keyring:
		found = append(found, problem("unlock the keyring, or to keep the key in a file, "+restore, "%v", err))
	case err != nil:
		found = append(found, problem("run `chit identity restore --agent`", "%v", err))
	case keyring:
		restore = "run `chit identity restore --agent`"
		found = append(found, healthy("it loads from the system keyring"))
	default:
		found = append(found, healthy("it loads from an owner-only file"))
	}
	for _, path := range custody.Leftovers(dir, public) {
		found = append(found, warning(restore+", which clears it away", "%s is left from a change that was cut short", path))
	}
	return found
}
