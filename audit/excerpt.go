package audit

import (
	"bytes"
	"errors"

	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
)

// Excerpt gives up to count lines of the log in a folder or a bundle, starting
// with entry first and ending at any missing file. It checks nothing:
// it is for looking at a damaged log.
func Excerpt(path string, first int64, count int) (excerpt [][]byte, err error) {
	from := Folder(FindLog(path))
	if FindLog(path) == "" {
		file, closer, err := check.OpenFile(path)
		if err != nil {
			return nil, err
		}
		defer closer.Close()
		b, err := openBundle(file)
		if err != nil {
			return nil, err
		}
		from = b.source()
	}
	segments, err := logfile.List(from.Log)
	lines := logfile.NewReader(from.Log, segments, logfile.Position{}, 0)
	defer lines.Close()
	for item, ok := lines.Next(); ok && lines.Gap == nil && len(excerpt) < count; item, ok = lines.Next() {
		if lines.Index > first {
			excerpt = append(excerpt, bytes.Clone(item.Text))
		}
	}
	return excerpt, errors.Join(err, lines.Err())
}
