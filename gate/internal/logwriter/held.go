package logwriter

import (
	"errors"
	"io/fs"
	"os"
	"runtime"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

// A heldFile is a small file that every commit uses, and so stays open between them.
type heldFile struct {
	path string
	file *disk.File
	info fs.FileInfo // as of opening, or the last recheck
}

// open gives the file, for reading and writing. Flag may add os.O_CREATE.
func (h *heldFile) open(flag int) (*disk.File, error) {
	if h.file != nil {
		return h.file, nil
	}
	file, err := disk.Open(h.path, os.O_RDWR|flag)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	h.file, h.info = file, info
	return file, nil
}

// recheck lets go of a file that has lost its name. It must follow each taking of the home's lock.
func (h *heldFile) recheck() {
	if h.file == nil {
		return
	}
	info, err := os.Stat(h.path)
	if err != nil || !os.SameFile(info, h.info) || info.Mode() != h.info.Mode() {
		h.close()
		return
	}
	h.info = info
}

// done ends one use. Windows lets no other process replace a file that is open, so there it is not kept.
func (h *heldFile) done() {
	if runtime.GOOS == "windows" {
		h.close()
	}
}

func (h *heldFile) close() {
	if h.file != nil {
		_ = h.file.Close()
	}
	h.file, h.info = nil, nil
}

// read gives the text of a checkpoint.
func (h *heldFile) read() ([]byte, error) {
	file, err := h.open(0)
	if err != nil || h.info.Size() > maxPinSize {
		return os.ReadFile(h.path)
	}
	defer h.done()
	text := make([]byte, h.info.Size())
	_, err = file.ReadAt(text, 0)
	return text, err
}

// maxPinSize is more than any checkpoint that a gate writes.
const maxPinSize = 4096

// overwrite updates a checkpoint without waiting for the disk: it may lag
// after a power cut. One small write in place is never torn there, but a
// change of length could be, so that is done durably.
func (h *heldFile) overwrite(text []byte) error {
	file, err := h.open(0)
	if err != nil || h.info.Size() != int64(len(text)) {
		h.close()
		return homedir.WriteFile(homedir.Follow(h.path), text)
	}
	defer h.done()
	_, err = file.WriteAt(text, 0)
	return err
}
