// Package receipt signs the evidence that an agent leaves, in Motebit's formats:
// what it did ([Execution]), which tools it called ([Invocation]), and who approved
// them ([Approval]). It also signs statements: deletion certificates, content and
// retention manifests, and transparency declarations. Package chit verifies them all.
//
// A receipt is a JSON object. Its "signature" is an Ed25519 signature, in base64url
// without padding, over the canonical JSON (RFC 8785) of all its other members, among
// them "suite", which is "motebit-jcs-ed25519-b64-v1". "motebit_id" and "public_key"
// name the signer. Times are Unix milliseconds, and hashes are SHA-256 in lower-case
// hex. Receipts of delegated tasks nest, each with its own signature, up to 10 deep.
//
// Every function takes a crypto.Signer with an Ed25519 key, and refuses to sign what
// would not verify.
//
// A signature shows who made a statement and that it has not changed. It does not show
// that the statement is true or that the signer was allowed to act, and every time in it
// is the signer's claim. Hashes are not salted, so a short value can be guessed from its hash.
package receipt
