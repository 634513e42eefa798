package chit

import (
	"github.com/chit/chit/audit"
	"github.com/chit/chit/check"
	"github.com/chit/chit/receipt/settle"
)

var bundleKinds = []check.Kind{
	{
		Type: "settlement-proof", Summary: "that an EVM transaction took effect as it was prepared",
		Members: []string{"format"}, Match: settle.IsProof, Check: settle.Check,
	},
	{
		Type: audit.BundleType, Summary: "a log with its receipts and disclosed payloads, as one zip",
		Magic: audit.BundleMagic, CheckFile: audit.CheckBundle, Claims: audit.IsBundle,
	},
	{
		Type: audit.InclusionType, Summary: "one entry of a log, with the keys from its owner",
		Text: audit.IsInclusionProof, CheckText: audit.CheckInclusion,
	},
	{
		Type: audit.ConsistencyType, Summary: "that a log extends an earlier checkpoint",
		Members: []string{"appointment"}, Match: audit.IsConsistencyProof, Check: audit.CheckConsistency,
	},
}
