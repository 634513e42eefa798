package logwriter

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

// tornDir keeps what was set aside, outside the log because nothing vouches for it.
const (
	tornDir    = "torn"
	tornHeader = "chit torn tail 1\n"
)

// SetAside moves whatever follows the last signature out of the log. It gives
// the event that records this, or nil if there is nothing to record. The
// fragment is saved first, so a crash on the way loses neither it nor the record.
func (l *Log) SetAside() (*governance.Event, error) {
	path := l.dir.Path(tornDir, fmt.Sprintf("%s-%d", filepath.Base(l.State().Governance.Log), l.State().Size))
	fragment, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	fragment = bytes.TrimPrefix(fragment, []byte(tornHeader))
	if l.tail > 0 {
		file, err := l.segment()
		if err != nil {
			return nil, err
		}
		more, err := io.ReadAll(io.NewSectionReader(file, l.last().Size, l.tail))
		if err != nil {
			return nil, err
		}
		fragment = append(fragment, more...)
		if err := disk.MkdirAll(filepath.Dir(path)); err != nil {
			return nil, err
		}
		if err := homedir.WriteFile(path, append([]byte(tornHeader), fragment...)); err != nil {
			return nil, err
		}
		if err := file.Truncate(l.last().Size); err != nil {
			return nil, err
		}
		l.tail = 0
	}
	if len(fragment) == 0 {
		return nil, nil
	}
	sum := sha256.Sum256(fragment)
	setAside := &governance.SetAside{Bytes: int64(len(fragment)), SHA256: hex.EncodeToString(sum[:])}
	return &governance.Event{Type: governance.EventSetAside, SetAside: setAside}, nil
}
