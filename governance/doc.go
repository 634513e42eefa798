// Package governance says what an agent may do: the delegations that hand out
// authority, the owner's policy, and the pure function that decides a request.
package governance
