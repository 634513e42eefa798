package check

// A ReplayJob asks a kind to go through a log's entries as well as verify them.
// Its types belong to package audit, which this package cannot import. It lets
// packages chit and bundle drive a replay without a Run in audit's public API.
type ReplayJob struct {
	Options any // an audit.ReplayOptions
	Actors  any // for a Motebit chain, the []*identity.File whose thresholds apply
	// VisitOnly visits the entries, and does not decide them again.
	VisitOnly bool
	// Totals is set, to an *audit.Totals, once a replay has begun.
	Totals any
}
