package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/internal/cosign"
)

// A Checkpoint converts to an audit.Checkpoint.
type Checkpoint struct {
	Origin string
	Size   int64
	Root   tlog.Hash
	Note   []byte
}

// ParseCheckpoint reads a signed checkpoint. It does not check who signed it.
func ParseCheckpoint(signed []byte) (*Checkpoint, error) {
	signed = cosign.Tidy(signed)
	h, err := cosign.Peek(signed)
	if err != nil {
		return nil, err
	} else if h.N == 0 {
		return nil, errors.New("it is the checkpoint of an empty log, which no gate writes")
	}
	return &Checkpoint{h.Origin, h.N, h.Hash, signed}, nil
}

// ReadCheckpoint reads a checkpoint file that a gate may be rewriting.
func ReadCheckpoint(dir fs.FS, name string) (*Checkpoint, error) {
	if info, err := fs.Stat(dir, name); err == nil && (info.Size() > cosign.MaxSize || !info.Mode().IsRegular()) {
		return nil, errors.New("it is not a file of at most 64 KiB")
	}
	var last []byte
	// It is overwritten in place, so believe it only once two reads agree.
	for range 1000 {
		text, err := fs.ReadFile(dir, name)
		if err != nil {
			return nil, err
		}
		if last != nil && bytes.Equal(text, last) {
			break
		}
		last = append([]byte{}, text...)
	}
	return ParseCheckpoint(last)
}

// MarkName is what messages call the checkpoint in MarkFile.
const MarkName = "the home's high-water mark"

// Ends are what says how long a log is. Read them before the log, which only grows.
type Ends struct {
	// Own is the log's checkpoint, or nil with OwnErr.
	Own    *Checkpoint
	OwnErr error
	// Mark is the home's. It is nil if there is none, or with MarkErr if it cannot serve.
	Mark    *Checkpoint
	MarkErr error
}

// ReadEnds reads the ends of a log, whose home may be nil.
func ReadEnds(log, home fs.FS) (e Ends) {
	// A gate writes the mark last, so in this order it is ahead of the checkpoint only after a crash or a cut.
	mark, err := readMark(home)
	e.Own, e.OwnErr = ReadCheckpoint(log, CheckpointFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		e.MarkErr = fmt.Errorf("%s cannot be read, so the log may have been cut short: %w", MarkName, err)
	case e.Own != nil && mark.Origin != e.Own.Origin:
		e.MarkErr = fmt.Errorf("%s is for log %.80q, so this one may have been put in its place", MarkName, mark.Origin)
	default:
		e.Mark = mark
	}
	return e
}

func readMark(home fs.FS) (*Checkpoint, error) {
	if home == nil {
		return nil, fs.ErrNotExist
	}
	mark, err := ReadCheckpoint(home, MarkFile)
	if _, notLink := fs.ReadLink(home, MarkFile); notLink == nil && errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it is a link that leads nowhere")
	}
	return mark, err
}
