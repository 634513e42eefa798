// Package governance decides what an agent may do.
//
// Three documents govern a gate: the owner's identity file, the agent's, and
// the [SealedPolicy], which is the rules of package policy under the owner's
// signature. [Load] verifies the three together, and gives a [Verified].
//
// [Decide] answers a request from its [Facts], the sealed policy, a [State] and
// a time, and reads nothing else. The state is what a log's entries add up to:
// [State.Apply] adds each [Event], and refuses one that an honest gate could
// not have written. The gate and an auditor's replay run this same code. The
// sealed policy's version chooses the rules, so old logs keep their meaning.
//
// A [Grant], a [Token] under it and a [Revocation] are Motebit's formats for
// handing out authority and ending it.
//
// Nothing here writes a log or reads a call's arguments. Package gate does the
// first, and package facts the second.
package governance
