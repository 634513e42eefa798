package chit_test

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

const insertEntry = `INSERT INTO audit_chain VALUES (NULL, '%s', 1, 'tool_call', 'a', '{"n":1}', '%s', '%s');`

// pinnedChain expects the head of the vectors' database.
func pinnedChain(t *testing.T) chit.Options {
	_, path := openChain(t)
	return chit.Options{Head: readPaths(chit.Options{}, path)[0].Chain.Head}
}

// shellOn starts SQLite's own shell, and gives a function that returns once the shell has run some statements.
func shellOn(t *testing.T, path string) (run func(statements string)) {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Skip("sqlite3 is not installed")
	}
	shell := exec.Command("sqlite3", "-batch", "-bail", "-init", os.DevNull, path)
	in := must.Get(shell.StdinPipe())
	out := bufio.NewScanner(must.Get(shell.StdoutPipe()))
	must.Do(t, shell.Start())
	t.Cleanup(func() {
		in.Close()
		_ = shell.Wait()
	})
	return func(statements string) {
		must.Get(fmt.Fprintln(in, statements, "SELECT 'done';"))
		for out.Scan() {
			if out.Text() == "done" {
				return
			}
		}
		t.Fatalf("sqlite3 failed at %s", statements)
	}
}

func TestOnlyWhatAnotherProgramHasCommittedCounts(t *testing.T) {
	before := pinnedChain(t)
	after := chit.Options{Head: entryHash(entryAfter(before.Head, "new"))}
	for _, mode := range []string{"WAL", "DELETE", "TRUNCATE"} {
		_, path := openChain(t)
		run := shellOn(t, path)
		run("PRAGMA journal_mode = " + mode + "; BEGIN;" + fmt.Sprintf(insertEntry, "new", before.Head, after.Head))
		if r := readPaths(before, path); outcomes(r) != "verified" || r[0].Chain.Head != before.Head {
			t.Errorf("%s, before the commit: %s", mode, outcomes(r))
		}
		run("COMMIT;")
		if got := outcomes(readPaths(after, path)); got != "verified" {
			t.Errorf("%s, after the commit: %s", mode, got)
		}
	}
}

func TestAWriteInRollbackModeIsWaitedFor(t *testing.T) {
	previous := pinnedChain(t).Head
	after := chit.Options{Head: entryHash(entryAfter(previous, "new"))}
	_, path := openChain(t)
	run := shellOn(t, path)
	// With its journal in memory, the writer shows itself only by its lock.
	run("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE;" + fmt.Sprintf(insertEntry, "new", previous, after.Head))
	read := make(chan string, 1)
	go func() { read <- outcomes(readPaths(after, path)) }()
	time.Sleep(100 * time.Millisecond)
	run("COMMIT;")
	if got := <-read; got != "verified" {
		t.Error(got)
	}
}

func TestAJournalBesideAWriteAheadDatabaseBringsNoSideFiles(t *testing.T) {
	pinned := pinnedChain(t)
	db, path := openChain(t, "PRAGMA journal_mode = WAL")
	must.Do(t, db.Close())
	for journal, want := range map[string]string{"": "verified", strings.Repeat("\x00", 512): "verified", "half a write": "unreadable"} {
		dir := folderOf(t, map[string]string{"a.db": string(must.Read(t, path)), "a.db-journal": journal})
		if got := outcomes(readPaths(pinned, filepath.Join(dir, "a.db"))); got != want || len(filesIn(dir)) != 2 {
			t.Errorf("with the journal %.12q: %s, and %d files", journal, got, len(filesIn(dir)))
		}
	}
}

func TestADatabaseMayHaveAnyName(t *testing.T) {
	pinned, whole := pinnedChain(t), string(vectors.Motebit(t, "audit/chain.db"))
	for _, name := range []string{"a b.db", "a?mode=rw", "a#b.db", "a%41%.db", "é&a=1;+.db"} {
		if runtime.GOOS == "windows" && strings.Contains(name, "?") {
			continue
		}
		dir := folderOf(t, map[string]string{name: whole})
		if got := outcomes(readPaths(pinned, filepath.Join(dir, name))); got != "verified" {
			t.Errorf("%s: %s", name, got)
		}
		if after := filesIn(dir); len(after) != 1 || after[name] != whole {
			t.Errorf("%s: the files changed", name)
		}
	}
}

func TestBytesReservedInEachPageAreNotTakenForAChecksum(t *testing.T) {
	_, path := openChain(t)
	shellOn(t, path)(".filectrl reserve_bytes 8\nVACUUM;")
	if reserved := must.Read(t, path)[20]; reserved != 8 {
		t.Fatalf("%d bytes are reserved", reserved)
	}
	if got := outcomes(readPaths(pinnedChain(t), path)); got != "verified" {
		t.Error(got)
	}
}

func TestAColumnIsReadWhateverItsType(t *testing.T) {
	const untyped = `ALTER TABLE audit_chain RENAME TO t;
		CREATE TABLE audit_chain (seq, entry_id, timestamp, event_type, actor_id, data, previous_hash, hash);
		INSERT INTO audit_chain SELECT * FROM t`
	previous := pinnedChain(t).Head
	for _, c := range []struct{ id, change, want string }{
		{"", "entry_id = NULL", "verified"},
		{"a", "entry_id = x'61'", "verified"},
		{"7", "entry_id = 7", "verified"},
		{"7", "entry_id = 7.0", "verified"},
		{"1e+21", "entry_id = 1e21", "verified"},
		{"a", "entry_id = 'a' || char(0) || 'b'", "entry_edited"},
		{"a", "data = CAST(data AS BLOB)", "verified"},
		{"a", "data = NULL", "entry_unreadable"},
		{"a", "data = data || printf('%*s', 16 << 20, '')", "entry_unreadable"},
		{"a", "entry_id = zeroblob(3 << 20)", "entry_unreadable"},
		{"", "entry_id = zeroblob(33 << 20)", "unreadable"},
		{"a", "entry_id = zeroblob(17 << 20), actor_id = zeroblob(17 << 20)", "unreadable"},
		{"a", "timestamp = '1'", "entry_unreadable"},
		{"a", "timestamp = 1.0", "entry_unreadable"},
		{"a", "seq = '7'", "verified"},
		{"a", "seq = 7.5", "unreadable"},
		{"a", "seq = NULL", "unreadable"},
	} {
		head := entryHash(entryAfter(previous, c.id))
		_, path := openChain(t, fmt.Sprintf(insertEntry, c.id, previous, head), untyped, "UPDATE audit_chain SET "+c.change+" WHERE seq = 7")
		if got := outcomes(readPaths(chit.Options{Head: head}, path)); got != c.want {
			t.Errorf("%s: %s, want %s", c.change, got, c.want)
		}
	}
}

func TestADamagedDatabaseIsVerifiedOnlyIfItsEntriesAreWhole(t *testing.T) {
	pinned, whole := pinnedChain(t), vectors.Motebit(t, "audit/chain.db")
	path := filepath.Join(t.TempDir(), "motebit.db")
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 400 {
		damaged := bytes.Clone(whole)
		// Most of the file is zeros that nothing reads.
		at := random.IntN(len(whole))
		for whole[at] == 0 {
			at = random.IntN(len(whole))
		}
		damaged[at] ^= byte(1 + random.IntN(255))
		if round%10 == 0 {
			damaged = damaged[:at]
		}
		must.Do(t, os.WriteFile(path, damaged, 0o600))
		r := readPaths(pinned, path)[0]
		if r.Valid && (r.Chain.Entries != 6 || r.Chain.Head != pinned.Head) {
			t.Errorf("round %d: valid with %d entries", round, r.Chain.Entries)
		}
		if !r.Valid && len(r.Errors) == 0 {
			t.Errorf("round %d: refused without a reason", round)
		}
	}
}
