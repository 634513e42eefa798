package chit

import "github.com/chit/chit/check"

var evmKinds = []check.Kind{}
