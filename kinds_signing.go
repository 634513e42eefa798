package chit

import "github.com/chit/chit/check"

var signingKinds = []check.Kind{}
