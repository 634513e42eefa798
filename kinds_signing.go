package chit

import (
	"github.com/chit/chit/check"
	"github.com/chit/chit/identity"
)

var signingKinds = []check.Kind{{
	Type: "auth-token", Summary: "a short-lived pass for one audience",
	Text: identity.IsToken, CheckText: identity.CheckToken, PerLine: true,
}}
