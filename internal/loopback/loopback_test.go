package loopback

import "testing"

func TestOnlyLocalAddressesParse(t *testing.T) {
	for addr, want := range map[string]string{
		"8799": "127.0.0.1:8799", ":0": "127.0.0.1:0", "LocalHost:1": "127.0.0.1:1", "http://[::1]:2/": "[::1]:2",
		"unix:a.sock": "a.sock", "/run/a.sock": "/run/a.sock",
		"": "", "unix:": "", "0.0.0.0:1": "", "[::]:1": "", "192.0.2.1:1": "", "localhost.example:1": "", "127.0.0.1:65536": "",
		"https://127.0.0.1:1": "", "http://127.0.0.1:1/path": "",
	} {
		if _, got, err := ParseAddr(addr); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", addr, got, err, want)
		}
	}
}
