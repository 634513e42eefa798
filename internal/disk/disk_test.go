package disk_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
)

func TestATestCanTearAWriteInItsOwnFolderAlone(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "home")
	must.Do(t, disk.MkdirAll(folder))
	stop := disk.Intercept(folder, func(step disk.Step, do func(int) error) error {
		if step.Kind == disk.KindWrite {
			return errors.Join(do(2), syscall.ENOSPC)
		}
		return do(step.Size)
	})
	path := filepath.Join(folder, "file")
	if err := disk.WriteFile(path, []byte("whole")); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("the write gave %v", err)
	}
	if got := string(must.Get(os.ReadFile(path))); got != "wh" {
		t.Errorf("the file holds %q", got)
	}
	must.Do(t, disk.WriteFile(folder+"-beside", []byte("whole")))
	stop()
	must.Do(t, disk.WriteFile(path, []byte("whole")))
}

func TestEveryStepOfADurableWriteIsSeen(t *testing.T) {
	folder := t.TempDir()
	var seen []disk.Kind
	defer disk.Intercept(folder, func(step disk.Step, do func(int) error) error {
		seen = append(seen, step.Kind)
		return do(step.Size)
	})()
	must.Do(t, homedir.WriteFile(filepath.Join(folder, "file"), []byte("text")))
	if want := []disk.Kind{disk.KindCreate, disk.KindWrite, disk.KindSync, disk.KindRename, disk.KindSyncDir}; !slices.Equal(seen, want) {
		t.Errorf("saw %v, want %v", seen, want)
	}
}

func TestSyncingFilesTogetherFailsIfAnyOneDoes(t *testing.T) {
	for closed := -1; closed < 3; closed++ {
		var files []*disk.File
		for i := range 3 {
			file := must.Get(disk.CreateTemp(t.TempDir(), "file"))
			t.Cleanup(func() { _ = file.Close() })
			if i == closed {
				must.Do(t, file.Close())
			}
			files = append(files, file)
		}
		if err := files[0].SyncWith(files[1:]); (err != nil) != (closed >= 0) {
			t.Errorf("with file %d closed: %v", closed, err)
		}
	}
}
