package chit

import (
	"github.com/chit/chit/check"
	"github.com/chit/chit/receipt/settle"
)

var bundleKinds = []check.Kind{
	{
		Type: "settlement-proof", Summary: "that an EVM transaction took effect as it was prepared",
		Members: []string{"format"}, Match: settle.IsProof, Check: settle.Check,
	},
}
