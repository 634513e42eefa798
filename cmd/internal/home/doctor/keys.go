package doctor

import (
	"errors"
	"runtime"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
)

func checkPermissions(h *home.Home) []Finding {
	if runtime.GOOS == "windows" {
		return []Finding{OK("not checked on Windows; keep the home inside your own profile")}
	}
	var found []Finding
	for _, path := range h.ExposedFiles() {
		advice := "run: chmod go= " + printable.ShellWord(path) + "; if others may have read a key, rotate it"
		found = append(found, Problem(advice, "%s is open to other users", path))
	}
	if found == nil {
		return []Finding{OK("the home and its secrets are closed to other users")}
	}
	return found
}

func checkIdentities(dir homedir.Dir) []Finding {
	var found []Finding
	for _, name := range []string{homedir.OwnerFile, homedir.AgentFile} {
		p, err := home.ReadIdentity(dir.Path(name))
		if err != nil {
			fix := "put back your latest copy of it, or " + repairAdvice + "; it is signed, and cannot be edited by hand"
			found = append(found, Problem(fix, "%v", err))
		} else {
			found = append(found, OK("%s is well signed, as %s", name, p.File.ID))
		}
	}
	return found
}

const restoreAdvice = "run `chit identity restore` with the recovery seed, or `chit identity recover` with the guardian"

func checkVault(dir homedir.Dir, getPassphrase func() (custody.Secret, error)) []Finding {
	path := dir.Path(custody.VaultFile)
	if _, err := custody.ReadSealed(path); errors.Is(err, custody.ErrExposed) {
		return nil // checkPermissions has said so
	} else if err != nil {
		return []Finding{Problem(restoreAdvice, "%v", err)}
	}
	owner, err := home.ReadIdentity(dir.Path(homedir.OwnerFile))
	if getPassphrase == nil || err != nil {
		return []Finding{OK("it is an age file; it was not opened, which needs --passphrase-file")}
	}
	passphrase, err := getPassphrase()
	if err != nil {
		return []Finding{Problem("correct the passphrase file", "%v", err)}
	}
	vault, err := custody.OpenVault(dir, passphrase)
	if err != nil {
		return []Finding{Problem("check the passphrase; failing that, "+restoreAdvice, "%v", err)}
	}
	if _, ok := vault.Owner(owner.File.Key()); !ok {
		return []Finding{Problem(restoreAdvice, "it does not hold the key that %s names", homedir.OwnerFile)}
	}
	return []Finding{OK("it opens, and holds the owner's key")}
}

func checkAgentKey(dir homedir.Dir) []Finding {
	agent, err := home.ReadIdentity(dir.Path(homedir.AgentFile))
	if err != nil {
		return nil // checkIdentities has said so
	}
	public := agent.File.Key()
	keyring := custody.InKeyring(dir, public)
	restore := "run `chit identity restore --agent --no-keyring`"
	var found []Finding
	_, err = custody.LoadAgent(dir, public)
	switch {
	case errors.Is(err, custody.ErrExposed): // checkPermissions has said so
	case err != nil && keyring:
		found = append(found, Problem("unlock the keyring, or to keep the key in a file, "+restore, "%v", err))
	case err != nil:
		found = append(found, Problem("run `chit identity restore --agent`", "%v", err))
	case keyring:
		restore = "run `chit identity restore --agent`"
		found = append(found, OK("it loads from the system keyring"))
	default:
		found = append(found, OK("it loads from an owner-only file"))
	}
	for _, path := range custody.Leftovers(dir, public) {
		found = append(found, Warning(restore+", which clears it away", "%s is left from a change that was cut short", path))
	}
	return found
}
