//go:build unix

package listing_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

// askAhead takes the log's time on by two minutes, so that the program's clock is slow.
func (s *shipper) askAhead() {
	s.h.Advance(2 * time.Minute)
	s.ask(1)
}

func (s *shipper) backup() string {
	file := filepath.Join(s.TempDir(), "backup")
	s.h.OK("", "backup", "-o", file)
	return file
}

// restore moves the shipper to a home that is made from a backup.
func (s *shipper) restore(backup string) {
	s.h = chittest.Blank(s.T)
	s.h.OK("", "restore", backup, "--no-keyring")
}

// expectLossFirst requires a run to go on from the entry that states a loss.
func (s *shipper) expectLossFirst() {
	s.Helper()
	first, _, _ := strings.Cut(s.run(0), "\n")
	must.Contain(s, first, `"lost":true`)
}

func (s *shipper) expectStop(status int, text string) {
	s.Helper()
	s.h.Says(status, text, "audit", "show", "--cursor-file", s.file)
}

func TestACursorFromBetweenTwoRestoresWithOneDateGoesOn(t *testing.T) {
	s := newShipper(t)
	s.askAhead()
	original, backup := s.h, s.backup()
	s.run(0)
	for range 2 {
		s.restore(backup)
		s.expectLossFirst()
	}
	s.h = original
	s.ask(4)
	s.expectStop(1, "rewritten")
}

func TestRestoresThatACursorCannotOrderAreNotCalledTampering(t *testing.T) {
	s := newShipper(t)
	s.askAhead()
	older := s.backup()
	s.ask(4)
	s.askAhead()
	newer := s.backup()
	s.restore(older)
	s.run(0)
	s.restore(newer) // its loss lies beyond the cursor
	s.expectStop(2, "another restore")

	s = &shipper{T: t, h: s.h, file: filepath.Join(t.TempDir(), "cursor")}
	s.run(0)
	s.restore(older) // its loss has the earlier date
	s.expectStop(2, "another restore")
}

func TestACursorSkipsNoEntriesThatANewerBackupBringsBack(t *testing.T) {
	s := newShipper(t)
	older := s.backup()
	s.ask(4)
	newer := s.backup()
	s.restore(older)
	s.ask(6)
	for range 2 { // the second time, the cursor's last loss lies beyond the newer backup's
		s.run(0)
		fromOlder := s.h
		s.restore(newer)
		s.expectStop(2, "another restore")
		s.h = fromOlder
		s.ask(1)
		s.repair()
	}
	s.run(0)
	s.restore(older) // which brings nothing back
	s.expectLossFirst()
}

func TestACursorKeepsItsPlaceAfterLossesWhoseDatesGoBack(t *testing.T) {
	s := newShipper(t)
	s.askAhead()
	s.ask(1)
	s.repair()
	s.h.OK("", "clock", "reset")
	s.h.OK("", "arm")
	s.h.OK("", "disarm")
	s.run(0)
	between := s.h.Copy(t)
	s.repair()
	s.expectLossFirst()
	if again := s.run(0); again != "" {
		t.Fatalf("with nothing new, it printed %s", again)
	}
	s.h = between
	s.expectStop(1, "cut short")
}

func TestATailFindsTheRetiredLogWhateverItsFolderIsDated(t *testing.T) {
	s := newShipper(t)
	s.ask(2)
	s.run(0)
	s.repair()
	damaged := must.Get(filepath.Glob(s.h.Path("retired", "*")))[0]
	must.Do(t, os.Rename(damaged, s.h.Path("retired", "2999-01-01T000000.000")))
	s.ask(2)
	s.h.OK("", "policy", "seal", "--new-log", "--yes")
	s.run(0)
	s.expectAll()
}
