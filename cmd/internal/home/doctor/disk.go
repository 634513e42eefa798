package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"io"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
)

func needRepair(faults []error) (found []Finding) {
	for _, fault := range faults {
		found = append(found, Problem(repairAdvice, "%v", fault))
	}
	return found
}

func checkPayloads(h *home.Home) []Finding {
	if faults := h.CheckPayloads(); len(faults) > 0 {
		return needRepair(faults)
	}
	return []Finding{OK("every header is sound; none was decrypted")}
}

// checkStored gives no more than a warning, since an erasure without a certificate looks the same, and does so for good.
func checkStored(ctx context.Context, h *home.Home, progress func(int)) []Finding {
	view, err := h.View(ctx)
	if err == nil {
		err = view.CheckStored(ctx, progress)
	}
	if err == nil {
		return nil
	}
	return []Finding{Warning("if they are on a disk that is not mounted, stop the gate, move aside what it has written in that place, "+
		"and mount it; if they were deleted, set aside by a repair, or erased with no certificate left, nothing is wrong", "%v", err)}
}

// probeSize is room for many commits.
const probeSize = 1 << 20

// checkDisk writes a file and removes it, since free space says nothing of quotas, inodes or a read-only mount.
func checkDisk(dir homedir.Dir) Finding {
	file, err := disk.CreateTemp(string(dir), ".doctor.*.tmp")
	if err == nil {
		_, err = io.CopyN(file, rand.Reader, probeSize) // zeros might be compressed
		err = errors.Join(err, file.Sync(), file.Close(), disk.Remove(file.Name()))
	}
	if err != nil {
		return Problem("free some space, as `chit retain` and `chit erase` do, or make the home writable; the gate then goes on by itself",
			"the disk is full or cannot be written, and what cannot be recorded is denied: %v", err)
	}
	return OK("it has room, and can be written")
}
