package database

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

func TestRunningOutOfMemoryIsAnErrorAndNotTheEnd(t *testing.T) {
	r := new(query)
	defer r.Close()
	must.Do(t, r.connect(filepath.Join(vectors.Repo(), "spec/vectors/motebit/audit/chain.db"), "audit_chain", ""))
	must.Do(t, r.conn.Exec("PRAGMA hard_heap_limit = 4000000"))
	must.Do(t, r.start("SELECT randomblob(column1) FROM (VALUES (1), (8000000), (1))"))
	if !r.next() || r.next() || r.next() || !errors.Is(r.Err(), errAborted) {
		t.Errorf("the rows did not end at the second: %v", r.Err())
	}
}
