package logwriter

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
)

// statSegment describes a segment's file, gzipped or not.
func (l *Log) statSegment(first int64) (info fs.FileInfo, err error) {
	info, err = os.Stat(l.segmentPath(first))
	if errors.Is(err, fs.ErrNotExist) {
		return os.Stat(l.segmentPath(first) + logfile.GzipSuffix)
	}
	return info, err
}

// unpackLast turns a gzipped last segment back into a file that can grow.
func (l *Log) unpackLast() error {
	packed, err := logfile.OpenGzip(l.logFS(), l.last().First)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(packed)
	if err := errors.Join(err, packed.Close()); err != nil {
		return err
	}
	path := l.segmentPath(l.last().First)
	if err := homedir.WriteFile(path, text); err != nil {
		return err
	}
	l.newest, err = os.Stat(path)
	return errors.Join(err, disk.Remove(path+logfile.GzipSuffix))
}

// openLast opens the last segment for writing.
func (l *Log) openLast() (*disk.File, error) {
	path := l.segmentPath(l.last().First)
	if !homedir.Exists(path) {
		if err := l.unpackLast(); err != nil {
			return nil, err
		}
	}
	return disk.Open(path, os.O_RDWR)
}
