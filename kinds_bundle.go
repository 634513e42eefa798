package chit

import "github.com/chit/chit/check"

var bundleKinds = []check.Kind{}
