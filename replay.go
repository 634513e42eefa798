package chit

import (
	"os"
	"path/filepath"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/check"
	"github.com/chit/chit/internal/home"
)

// Replay verifies the log in a folder and decides every request in it again.
// The totals are nil if the path holds no log.
func (v *Verifier) Replay(path string, o audit.ReplayOptions) (Result, *audit.Totals) {
	c := &check.Run{Trust: v.trust, Explain: true}
	c.Source, c.Type = path, audit.LogType
	var totals *audit.Totals
	if info, err := os.Stat(path); err != nil {
		c.Fail(check.CodeUnreadable, "check the path and its permissions", "%v", err)
	} else if folder := logFolder(path); folder != "" {
		totals = audit.Replay(c, audit.Folder(folder), o)
	} else if info.IsDir() {
		c.Fail(check.CodeUnrecognised, "name the log folder of a home", "the folder holds no log")
	} else {
		totals = v.replayFile(c, path, o)
	}
	c.Conclude()
	return c.Result, totals
}

// logFolder finds the log that a folder is, or that it holds as a home does.
func logFolder(path string) string {
	for _, folder := range []string{path, filepath.Join(path, home.LogDir)} {
		if entries, err := os.ReadDir(folder); err == nil && audit.IsLog(os.DirFS(folder), entries) {
			return folder
		}
	}
	return ""
}

func (v *Verifier) replayFile(c *check.Run, _ string, _ audit.ReplayOptions) *audit.Totals {
	c.Fail(check.CodeUnrecognised, "name a log's folder", "it is not a log")
	return nil
}
