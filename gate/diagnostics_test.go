package gate_test

import (
	"strings"
	"testing"

	"github.com/chit/chit/test/kit"
)

func TestAMistypedSecretIsNotEchoed(t *testing.T) {
	h, key := newHouse(t), "ghp_"+strings.Repeat("q7Zt3K", 6)
	for _, args := range [][]string{
		{key}, {"policy", key}, {"erase", key}, {"verify", key}, {"redact", key}, {"hook", "--deadline", key}, {"erase", "--session", key},
		{"proxy", "--name", "s", "--", key}, {"policy", "suggest", "--name", "s", "--", key},
	} {
		if out := kit.Run(t, "", append(args, "--home", h.dir)...); out.Status == 0 || strings.Contains(out.Stderr, key[4:]) {
			t.Errorf("%s: %s", args[0], out)
		}
	}
}
