// Package policy is the language in which an owner says what an agent may do:
// risk thresholds, a rule for each tool, the senders, and who approves.
//
// A [Policy] is plain data. [Parse] reads one from YAML and refuses anything
// that it does not know, [Starter] gives a new home's, and [Diff] says what a
// draft would change. A policy has no effect until the owner seals it; package
// governance does that, finds the rule for a tool, and decides requests.
package policy
