//go:build !wasm

package chit

import (
	"errors"

	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/database"
)

func checkDatabase(c *check.Run, file check.File) {
	readDatabase(c, file, check.TypeAuditChain.Kind())
}

// isMotebitDatabase is true when in doubt, so that a chain is not skipped in silence.
func isMotebitDatabase(file check.File) bool { return file.Path == "" || database.HasChain(file.Path) }

func readDatabase(c *check.Run, file check.File, kind *check.Kind) {
	if file.Path == "" {
		c.Fail(check.CodeUnreadable, saveHint, "a database can be read only from a file on disk")
		return
	}
	rows, err := database.Open(file.Path)
	if errors.Is(err, database.ErrNoChain) {
		c.Type = "unknown"
		c.Fail(check.CodeUnrecognised, "Motebit keeps its chain in motebit.db", "%v", err)
		return
	} else if err != nil {
		c.Fail(check.CodeUnreadable, "copy the database again, with its -wal file", "%v", err)
		return
	}
	defer rows.Close()
	bulk.Chain(c, kind, rows)
	rows.CheckEnd(c)
}

// isReceiptStore is false for a database that also has Motebit's chain, so that the chain is not passed over.
func isReceiptStore(file check.File) bool {
	return file.Path != "" && database.HasReceipts(file.Path) && !database.HasChain(file.Path)
}

func checkReceiptStore(c *check.Run, file check.File) {
	receipts, err := database.OpenReceipts(file.Path)
	if err != nil {
		c.Fail(check.CodeUnreadable, "copy the database again, with its -wal file", "%v", err)
		return
	}
	defer receipts.Close()
	bulk.Chain(c, check.TypeAgentReceiptChain.Kind(), receipts)
	c.NotChecked("the store's other columns, which are not signed")
}
