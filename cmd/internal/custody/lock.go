package custody

import (
	"errors"

	"github.com/chit/chit/internal/homedir"
)

// Lock lets one command at a time change a home's keys: two at once could each
// save a vault that lacks the other's new key. It is not the home's own lock,
// so the gate goes on while the owner types a passphrase.
func Lock(dir homedir.Dir) (unlock func(), err error) {
	busy := errors.New("another chit command is changing this home's keys; try again when it has ended")
	return homedir.TryLock(dir.Path(KeysDir, "lock"), busy)
}
