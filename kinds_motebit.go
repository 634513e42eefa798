package chit

import "github.com/chit/chit/check"

var motebitKinds = []check.Kind{}
