package chit

import (
	"github.com/chit/chit/check"
	"github.com/chit/chit/receipt"
)

var motebitKinds = []check.Kind{
	{
		Type: "deletion-certificate", Summary: "someone's word that a record was deleted, or a log cut",
		Match: receipt.IsDeletion, Check: receipt.CheckDeletion,
	},
}
