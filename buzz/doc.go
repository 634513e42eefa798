// Package buzz reads the formats of two systems that sign with secp256k1 keys.
// Buzz, a Nostr relay, has signed events, owner attestations and an audit chain.
// Oracle, an EVM trading agent, has capabilities, grants, action receipts and an
// audit log. Package chit verifies them all; this package prepares the two that
// a wallet must sign. It holds no key.
//
// A capability is the JSON array ["auth", OWNER, CONDITIONS, SIGNATURE]. The
// owner's wallet signs, under EIP-191 (personal_sign), a text such as
//
//	mad:agent-auth:AGENT:chain=8453&action=exec.broadcast&expires<1772326800
//
// in which AGENT is an address in lower case. A [Request] makes that text and
// then the array. A [Grant] is a JSON object whose canonical text the account's
// wallet signs in the same way.
//
// Oracle took the "auth" array and the audit chain from Buzz and changed both,
// so neither accepts the other's. Here they are separate kinds, and a signature
// made for one never passes as the other.
//
// A valid capability or grant does not show that whoever presents it is the
// agent, that it has not been revoked, or how much was spent under it. A
// contract account's signature cannot be checked offline, and is refused.
package buzz
