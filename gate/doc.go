// Package gate decides whether an agent may act, under the policy that the
// owner sealed, and signs each decision into the home's log before it answers.
//
// An adapter needs only a [Client]: it calls Decide, acts if the [Answer] is
// Allowed, and calls Record. [Open] gives one for a home that `chit init` made,
// with the agent's key; package remote gives one that asks a daemon. An error
// always means that the action must not go ahead.
//
// The rest is for the owner's tools. [Check] reads a home without a key, as a
// [View] that explains requests and shows the calls that wait. [Seal] changes the
// policy or the keys. The other methods of [Gate] record approvals, grants and
// erasures. Every entry passes the checks of a replay before it is written.
//
// Any number of goroutines and processes may use one home at once. Requests
// that arrive together share one signature and one sync.
package gate
