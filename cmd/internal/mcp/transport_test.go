package mcp

import (
	"testing"

	"github.com/chit/chit/internal/must"
)

func TestOnlyAServerOnLoopbackSharesThisDisk(t *testing.T) {
	for address, want := range map[string]bool{
		"https://bank.example/mcp": true, "https://localhost.example/": true, "http://localhost:80/": false, "https://[::1]/": false,
	} {
		if (Server{URL: must.Get(ParseURL(address))}).isElsewhere() != want {
			t.Errorf("%s is elsewhere: %v", address, !want)
		}
	}
}
