// Package spec holds the description of chit's formats, with examples and test vectors.
package spec

import _ "embed" // for the example

// ExampleReceipt is a signed execution receipt, for trying the verifier.
//
//go:embed examples/receipt.json
var ExampleReceipt []byte
