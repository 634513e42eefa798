package chit

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/motebitdb"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

// Replay verifies the log in a folder or a bundle and decides every request in it
// again. Any other file is taken for a Motebit audit chain, whose decisions are held to the
// thresholds of Options.Identities. The totals are nil if the path holds neither.
func (v *Verifier) Replay(path string, o audit.ReplayOptions) (Result, *audit.Totals) {
	c := &check.Run{Trust: v.trust, Explain: true}
	c.Source, c.Type = path, audit.LogType
	var totals *audit.Totals
	info, err := os.Stat(path)
	switch folder := audit.FindLog(path); {
	case err != nil:
		c.Fail(check.CodeUnreadable, "check the path and its permissions", "%v", err)
	case folder != "":
		totals = audit.Replay(c, audit.Folder(folder), o)
	case info.IsDir():
		c.Fail(check.CodeUnrecognised, "name the log folder of a home", "the folder holds no log")
	case isZip(path):
		c.Type = audit.BundleType
		checkFile(c, path, func(c *check.Run, file check.File) { totals = audit.ReplayBundle(c, file, o) })
	default:
		totals = v.replayFile(c, path, o)
	}
	if v.trust.AgeIdentity != nil && c.Type != audit.BundleType && !c.Failed() {
		c.Fail("nothing_to_hold", "name a bundle, or leave the flag out", "--age-identity applies only to a bundle")
	}
	c.Conclude()
	return c.Result, totals
}

func isZip(path string) bool {
	if !isRegular(path) { // a pipe can be read only once
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, len(audit.BundleMagic))
	_, _ = file.ReadAt(head, 0)
	return string(head) == audit.BundleMagic
}

// replayFile replays a Motebit audit chain, as JSON or SQLite.
func (v *Verifier) replayFile(c *check.Run, path string, o audit.ReplayOptions) *audit.Totals {
	file, err := os.Open(path)
	if err != nil {
		c.Fail(check.CodeUnreadable, "check the path and its permissions", "%v", err)
		return nil
	}
	defer file.Close()
	text := bufio.NewReaderSize(split.Text(file), 64<<10)
	head, _ := text.Peek(text.Size())
	database := bytes.HasPrefix(head, []byte(motebitdb.Magic))
	switch c.Type = "audit-chain"; {
	case logfile.IsSegment(filepath.Base(path)):
		c.Fail(check.CodeUnrecognised, "name the folder that holds it", "it is only one file of a log")
		return nil
	case !database && !bytes.Contains(head, []byte(`"event_type"`)):
		c.Type = "unknown"
		c.Fail(check.CodeUnrecognised, "`chit verify` checks other artifacts", "it is not a log, a bundle or a Motebit audit chain")
		return nil
	case len(v.trust.Identities) == 0:
		c.Fail(check.CodeUnreadable, "pass its agent's identity file with --identity", "a Motebit chain does not hold the thresholds to replay it by")
		return nil
	case len(v.trust.Witnesses) > 0 || v.trust.Fleet != "" || v.trust.Checkpoint != nil:
		c.Fail("nothing_to_hold", "pin its end with --head", "a Motebit chain has no checkpoint for witnesses or fleets to vouch for")
		return nil
	}
	var actors []*identity.File
	for _, text := range v.trust.Identities {
		actor, _ := identity.Parse(text, sig.ConvertKeys[identity.Key](v.trust.GuardianKeys)...) // NewVerifier has accepted it
		actors = append(actors, actor)
	}
	kind, totals := audit.MotebitReplay(actors, o.Draft)
	if database {
		readDatabase(c, path, kind)
	} else {
		bulk.Chain(c, kind, split.New(nil, text))
	}
	return totals
}
