package database

import (
	"os"
	"testing"

	"github.com/ncruces/go-sqlite3/vfs"
)

// unwritable stands in for another user's files, since permissions do not stop a test that root runs.
type unwritable struct{ vfs.VFSFilename }

func (unwritable) OpenFilename(_ *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) != 0 {
		return nil, flags, os.ErrPermission
	}
	return nil, flags, nil
}

func TestAWriteAheadFileThatMayNotBeWrittenIsRead(t *testing.T) {
	const write = vfs.OPEN_READWRITE | vfs.OPEN_CREATE
	disk := files{unwritable{}}
	if _, granted, err := disk.OpenFilename(nil, vfs.OPEN_WAL|write); err != nil || granted != vfs.OPEN_WAL|vfs.OPEN_READONLY {
		t.Errorf("opened with flags %#x: %v", granted, err)
	}
	if _, _, err := disk.OpenFilename(nil, vfs.OPEN_TEMP_JOURNAL|write); err == nil {
		t.Error("a file for sorting was opened though it cannot be written")
	}
}
