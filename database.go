package chit

import (
	"errors"

	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/motebitdb"
)

func checkDatabase(c *check.Run, file check.File) {
	readDatabase(c, file.Path, check.TypeAuditChain.Kind())
}

func readDatabase(c *check.Run, path string, kind *check.Kind) {
	rows, err := motebitdb.Open(path)
	if errors.Is(err, motebitdb.ErrNoChain) {
		c.Type = "unknown"
		c.Fail(check.CodeUnrecognised, "Motebit keeps its chain in motebit.db", "%v", err)
		return
	} else if err != nil {
		c.Fail(check.CodeUnreadable, "copy the database again, with its -wal file", "%v", err)
		return
	}
	defer rows.Close()
	bulk.Chain(c, kind, rows)
	rows.EndNotProved(c)
}
