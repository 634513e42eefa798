package logwriter

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/logfile"
)

// CheckCache reads the log from its first entry, and fails unless that gives
// the state that l holds. Only the agent's key vouches for a cached state, so
// whoever has that key can put an approval or a grant in one.
func (l *Log) CheckCache() error {
	whole := newLog(l.dir)
	defer whole.Close()
	whole.start(governance.NewState(), audit.Frontier{}, nil)
	if err := whole.read(l.segments, logfile.Position{}, ""); err != nil {
		return err
	}
	have, err := l.State().Save()
	want, err2 := whole.State().Save()
	err = errors.Join(err, err2)
	if err == nil && !bytes.Equal(have, want) {
		err = fmt.Errorf("the cached state is not what the log's entries add up to; delete %s, and find out who wrote it",
			l.dir.Path(cacheFile))
	}
	return err
}
