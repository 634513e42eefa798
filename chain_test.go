package chit_test

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	_ "github.com/ncruces/go-sqlite3/driver" // for database/sql

	"github.com/chit/chit"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func entryAfter(previous, id string) []byte {
	body := fmt.Sprintf(`{"actor_id":"a","data":{"n":1},"entry_id":%q,"event_type":"tool_call","previous_hash":%q,"timestamp":1}`,
		id, previous)
	return fmt.Appendf(nil, `{"hash":"%x",%s`, sha256.Sum256([]byte(body)), body[1:])
}

func entryHash(entry []byte) string { return must.Get(canon.Parse(entry)).Text("hash") }

func chainOf(n int) (entries [][]byte) {
	for head := "genesis"; len(entries) < n; head = entryHash(entries[len(entries)-1]) {
		entries = append(entries, entryAfter(head, fmt.Sprint(len(entries))))
	}
	return entries
}

func TestABrokenChainSaysWhereAndHow(t *testing.T) {
	const size = 2100 // more than one chunk
	chain := chainOf(size)
	head := entryHash(chain[size-1])
	for _, at := range []int{0, 1, 63, 64, 2047, 2048, size - 2} {
		previous := must.Get(canon.Parse(chain[at])).Text("previous_hash")
		for _, c := range []struct {
			want    string
			broken  int
			instead [][]byte // of the entries at and at+1
		}{
			{"entry_edited", at, [][]byte{bytes.Replace(chain[at], []byte(`"n":1`), []byte(`"n":2`), 1), chain[at+1]}},
			{"entry_removed", at, [][]byte{chain[at+1]}},
			{"entry_removed", at + 1, [][]byte{entryAfter(previous, "rehashed"), chain[at+1]}},
			{"entry_reordered", at, [][]byte{chain[at+1], chain[at]}},
			{"entry_repeated", at + 1, [][]byte{chain[at], chain[at], chain[at+1]}},
			{"entry_unreadable", at, [][]byte{chain[at][:80], chain[at+1]}},
			{"chain_forked", at + 2, [][]byte{chain[at], entryAfter(entryHash(chain[at]), "inserted"), chain[at+1]}},
			{"chain_restarted", at + 1, [][]byte{chain[at], entryAfter("genesis", "again")}},
		} {
			r, _ := chit.Verify(bytes.Join(slices.Concat(chain[:at], c.instead, chain[at+2:]), []byte("\n")), chit.Options{Head: head})
			if outcome(r) != c.want || *r.Chain.BrokenAt != c.broken {
				t.Errorf("want %s at %d: %s", c.want, c.broken, must.Get(r.MarshalJSON()))
			}
		}
	}
}

func TestAChainCutAnywhereNeverVerifies(t *testing.T) {
	chain := chainOf(3)
	text, pinned := bytes.Join(chain, []byte("\n")), chit.Options{Head: entryHash(chain[2])}
	if _, err := chit.Verify(text, pinned); err != nil {
		t.Fatal(err)
	}
	for n := len(chain[0]); n < len(text); n++ {
		want, wantPinned := "tail_torn", "tail_torn"
		if text[n] == '\n' || text[n-1] == '\n' {
			want, wantPinned = "head_unpinned", "head_mismatch"
		}
		if got := outcomes(append(readAll(chit.Options{}, text[:n]), readAll(pinned, text[:n])...)); got != want+" "+wantPinned {
			t.Errorf("cut at %d: %s", n, got)
		}
	}
}

func TestNoChangedByteOfAPinnedChainVerifies(t *testing.T) {
	chain := chainOf(2)
	text, pinned := bytes.Join(chain, []byte("\n")), chit.Options{Head: entryHash(chain[1])}
	for i, c := range text {
		for _, text[i] = range []byte{c ^ 1, c ^ 0x20} {
			if _, err := chit.Verify(text, pinned); err == nil {
				t.Errorf("verified: %s", text)
			}
		}
		text[i] = c
	}
}

func filesIn(dir string) map[string]string {
	files := map[string]string{}
	for _, entry := range must.Get(os.ReadDir(dir)) {
		files[entry.Name()] = string(must.Get(os.ReadFile(filepath.Join(dir, entry.Name()))))
	}
	return files
}

func folderOf(t *testing.T, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "50% #of files")
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func readPaths(o chit.Options, paths ...string) []chit.Result {
	return slices.Collect(must.Get(chit.NewVerifier(o)).Paths(paths...))
}

// openChain opens a copy of the vectors' database of six entries, and runs statements on it.
func openChain(t *testing.T, statements ...string) (db *sql.DB, path string) {
	path = filepath.Join(t.TempDir(), "motebit.db")
	if err := os.WriteFile(path, vectors.Motebit(t, "audit/chain.db"), 0o600); err != nil {
		t.Fatal(err)
	}
	db = must.Get(sql.Open("sqlite3", path))
	t.Cleanup(func() { db.Close() })
	for _, statement := range statements {
		must.Get(db.Exec(statement))
	}
	return db, path
}

func TestRowsInTheWriteAheadFileCountAndNothingIsWritten(t *testing.T) {
	db, path := openChain(t, "PRAGMA journal_mode = WAL")
	previous := readPaths(chit.Options{}, path)[0].Chain.Head
	pinned := chit.Options{Head: entryHash(entryAfter(previous, "new"))}
	must.Get(db.Exec(`INSERT INTO audit_chain (entry_id, timestamp, event_type, actor_id, data, previous_hash, hash)
		VALUES ('new', 1, 'tool_call', 'a', '{ "n": 1.0 }', ?, ?)`, previous, pinned.Head))
	if got := outcomes(readPaths(pinned, path)); got != "verified" {
		t.Errorf("while it is open: %s", got)
	}
	crashed := filesIn(filepath.Dir(path))
	orphaned := maps.Clone(crashed)
	delete(orphaned, "motebit.db-shm")
	db.Close()
	for _, c := range []struct {
		name, want string
		files      map[string]string
	}{
		{"after a crash", "verified", crashed},
		{"copied with its -wal file", "verified", orphaned},
		{"closed", "verified", filesIn(filepath.Dir(path))},
		{"copied without its -wal file", "head_mismatch", map[string]string{"motebit.db": crashed["motebit.db"]}},
	} {
		for _, mode := range []os.FileMode{0o700, 0o500} {
			dir := folderOf(t, c.files)
			for _, name := range append(slices.Collect(maps.Keys(c.files)), ".") {
				_ = os.Chmod(filepath.Join(dir, name), mode)
			}
			if got := outcomes(readPaths(pinned, filepath.Join(dir, "motebit.db"))); got != c.want {
				t.Errorf("%s, mode %o: %s", c.name, mode, got)
			}
			// The -shm file is SQLite's lock table, which every reader takes part in.
			after := filesIn(dir)
			if len(after) != len(c.files) ||
				after["motebit.db"] != c.files["motebit.db"] || after["motebit.db-wal"] != c.files["motebit.db-wal"] {
				t.Errorf("%s, mode %o: the files changed", c.name, mode)
			}
			_ = os.Chmod(dir, 0o700)
		}
	}
}

func TestAHostileDatabaseIsRefused(t *testing.T) {
	for statement, want := range map[string]string{
		`UPDATE audit_chain SET data = data || ',"x":1' WHERE seq = 2`: "entry_unreadable",
		`UPDATE audit_chain SET timestamp = 'now' WHERE seq = 2`:       "entry_unreadable",

		`UPDATE audit_chain SET actor_id = '","x":"' WHERE seq = 2`:                                                        "entry_edited",
		`ALTER TABLE audit_chain RENAME TO t; CREATE TABLE audit_chain AS SELECT * FROM t; UPDATE audit_chain SET seq = 1`: "unreadable",
		`DELETE FROM audit_chain`: "empty",
		`DROP TABLE audit_chain`:  "unrecognised",

		`ALTER TABLE audit_chain ADD computed AS (1)`: "unrecognised",
		`DROP TABLE audit_chain; CREATE VIEW audit_chain AS
		WITH RECURSIVE n(seq) AS (SELECT 1 UNION ALL SELECT seq + 1 FROM n) SELECT * FROM n`: "unrecognised",
	} {
		_, path := openChain(t, statement)
		if got := outcomes(readPaths(chit.Options{}, path)); got != want {
			t.Errorf("%s: %s, want %s", statement, got, want)
		}
	}
	whole := vectors.Motebit(t, "audit/chain.db")
	got := outcomes(readPaths(chit.Options{}, folderOf(t, map[string]string{"cut.db": string(whole[:len(whole)/4])})))
	if got != "unreadable" {
		t.Errorf("cut short: %s", got)
	}
	linked := filepath.Join(folderOf(t, map[string]string{"a.db": string(whole), "other": ""}), "a.db")
	if os.Symlink("other", linked+"-wal") == nil && outcomes(readPaths(chit.Options{}, linked)) != "unreadable" {
		t.Error("a link was taken for the write-ahead file")
	}
	if r, _ := chit.Verify(whole, chit.Options{}); r.Valid {
		t.Error("a database was judged without its write-ahead file")
	}
}
