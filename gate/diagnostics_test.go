package gate_test

import (
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
)

func TestAMistypedSecretIsNotEchoed(t *testing.T) {
	h, key := newPrivacyHome(t), "ghp_"+strings.Repeat("q7Zt3K", 6)
	for _, args := range [][]string{
		{key}, {"policy", key}, {"erase", key}, {"verify", key}, {"redact", key}, {"hook", "--deadline", key}, {"erase", "--session", key},
		{"proxy", "--name", "s", "--", key}, {"policy", "suggest", "--name", "s", "--", key},
	} {
		if out := chittest.Run(t, "", append(args, "--home", h.Dir)...); out.Status == 0 || strings.Contains(out.Stderr, key[4:]) {
			t.Errorf("%s: %s", args[0], out)
		}
	}
}
