package audit

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/governance"
)

// CheckCache reads the log from its first entry, and fails unless that gives
// the state that l holds. Only the agent's key vouches for a cached state, so
// whoever has that key can put an approval or a grant in one.
func (l *Log) CheckCache() error {
	whole := &Log{dir: l.dir}
	defer whole.Close()
	whole.start(governance.NewState(), nil)
	if err := whole.read(l.segments, Position{}, ""); err != nil {
		return err
	}
	have, err := spell(l.State())
	want, err2 := spell(whole.State())
	if err = errors.Join(err, err2); err == nil && !bytes.Equal(have, want) {
		err = fmt.Errorf("the cached state is not what the log's entries add up to; delete %s, and find out who wrote it", l.dir.Path(cacheFile))
	}
	return err
}

func spell(s *governance.State) ([]byte, error) {
	return json.Marshal([]any{s, s.SignedPolicy.Documents}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}
