package buzzserver

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/oracle"
)

// openLog takes a log's lock and checks what is in it. It changes no file but its own.
func openLog(path string, owners []string, now func() time.Time) (*auditLog, error) {
	if path == "" {
		return nil, errors.New("no file is named")
	}
	dir := filepath.Dir(path)
	if _, err := os.Lstat(filepath.Join(dir, "checkpoint")); err == nil {
		return nil, errors.New("that folder holds a gate's log, which clients may not write to; choose another")
	}
	// Opening a link would make its target, wherever that is.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is a link, a folder or a special file; name the file itself")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	l := newLog(path, owners, now)
	if held, err := l.lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, errors.New("another server is writing it; stop that one, or choose another file")
	}
	var err error
	l.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Join(err, l.lock.Unlock())
	}
	if err := errors.Join(l.load(), disk.SyncDir(dir)); err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (l *auditLog) load() error {
	const opening = `{"stream":"` + Stream + `"`
	var torn []byte
	var end int64
	lines, unended := bufio.NewReaderSize(l.file, 8*maxEntry), false
	for number := 1; ; number++ {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if len(line) == 0 {
			break
		}
		end += int64(len(line))
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var e oracle.LogEntry
		ended := line[len(line)-1] == '\n'
		switch doc, err := canon.Parse(line); {
		case err == nil && doc.Value().Decode(&e) == nil && e.Stream == Stream:
			l.index(&e, end)
			unended = !ended
		case errors.Is(err, canon.ErrTruncated) && !ended && bytes.HasPrefix(line, []byte(opening)[:min(len(line), len(opening))]):
			torn = bytes.Clone(line)
		default:
			return fmt.Errorf("line %d is not an entry of the stream %s; the server needs a file of its own", number, Stream)
		}
	}
	if l.last != nil {
		r, err := verifyLog(io.NewSectionReader(l.file, 0, l.size()), l.last)
		if err := errors.Join(err, r.Err()); err != nil {
			return fmt.Errorf("%w; restore it from a backup, or move it away", err)
		}
	}
	return l.repairEnd(torn, unended)
}

// repairEnd makes the file end where its last entry does. Half an entry was never
// acknowledged: it is set aside, and the log says so.
func (l *auditLog) repairEnd(torn []byte, unended bool) error {
	if unended {
		if _, err := l.file.WriteAt([]byte("\n"), l.size()); err != nil {
			return err
		}
		l.ends[len(l.ends)-1]++
	}
	if torn == nil {
		return l.file.Truncate(l.size()) // only blank lines follow
	}
	if err := homedir.WriteFile(fmt.Sprintf("%s.torn-%d", l.path, len(l.ends)), torn); err != nil {
		return err
	}
	if err := l.file.Truncate(l.size()); err != nil {
		return err
	}
	return l.write(&oracle.LogEntry{Stream: Stream, Action: "log.recovered", Detail: fmt.Appendf(nil, `{"bytesSetAside":%d}`, len(torn))})
}
