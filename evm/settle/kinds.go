package settle

import "github.com/chit/chit/internal/check"

// The kinds of artifact that this package verifies. Package chit sets their order.
func init() {
	check.Register([]check.Kind{
		{
			Type: check.TypeSettlementProof, Summary: "that an EVM transaction took effect as it was prepared",
			Members: []string{"format"}, Match: isProof, Check: checkProof,
			Reads: check.OptChain | check.OptBlockHash | check.OptVerdict,
		},
	})
}
