package chit

import "github.com/chit/chit/check"

var buzzKinds = []check.Kind{}
