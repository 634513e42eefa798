package check

// An Option is a set of the options that only some kinds read.
type Option uint32

// Each stands for the field of Options with that name.
const (
	OptHead Option = 1 << iota
	OptCheckpoint
	OptAgeIdentity
	OptWitnesses
	OptFleet
	OptVerdict
	OptGrant
	OptSubject
	OptAudience
	OptContent
	OptOwners
	OptAgent
	OptAction
	OptChain
	OptStream
	OptBlockHash
)
