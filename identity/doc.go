// Package identity reads and writes Motebit identities: an id, its current
// Ed25519 key, and the keys that came before. It also signs what an identity
// presents to others, auth tokens and W3C credentials, and defines the two scales
// that policies use, [Band] for risk and [Sensitivity] for data.
//
// An identity file is front matter, in a small line-based subset of YAML, and then a
// comment with the current key's signature over the text between the two lines of "---":
//
//	---
//	spec: "motebit/identity@1.0"
//	motebit_id: "ID"
//	identity:
//	  algorithm: "Ed25519"
//	  public_key: "HEX"
//	...
//	---
//	<!-- motebit:sig:motebit-jcs-ed25519-hex-v1:HEX -->
//
// Each change of key adds a [Succession] record, which the new key signs, and so does
// the old key or the guardian. An auth token is a JSON payload and its signature,
// each in base64url, joined by a dot.
//
// A sovereign id derives from the first key, so its file proves itself. Any other id
// is only a claim, and so is a recovery by a guardian whom the reader has not pinned.
// No file shows that it is the newest copy, or who its owner is: the signer chose that name.
package identity
