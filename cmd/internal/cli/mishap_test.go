package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

const supportPolicy = chittest.Thresholds + `senders: {bot: guest}
tools:
  look_up: {risk: R0_READ, subject: customer}
  search: {risk: R0_READ, rate: 9/1h}
  run_sql: {risk: R0_READ}
  refund: {risk: R4_MONEY, amount: {arg: cents, unit: cents}, subject: customer, limits: {per_call: $500, per_day: $5000}}
`

func TestEachRefusalAfterALostDiskSaysWhy(t *testing.T) {
	h := chittest.Init(t, supportPolicy)
	backup, token := filepath.Join(t.TempDir(), "backup"), h.TokenFile("bot")
	h.OK("", "backup", "-o", backup)
	must.Contain(t, h.Exits(1, `{"tool":"refund","args":{"cents":90000}}`, "gate").Stdout, "the policy's is $500.00")
	ask := []string{"gate", "--daemon", h.StartDaemon().Addr, "--token-file", token}

	must.Do(t, os.Rename(h.Dir, h.Dir+".lost"))
	must.Contain(t, h.Exits(2, `{"tool":"search"}`, ask...).Stderr, "cannot read its home")
	must.Contain(t, h.Exits(2, `{"tool":"search"}`, "gate").Stderr, "chit restore")

	h.OK("", "restore", backup, "--no-keyring")
	h.OK("", "arm")
	ask[2] = h.StartDaemon().Addr
	must.Contain(t, h.Exits(2, `{"tool":"search"}`, ask...).Stderr, "a restore or a repair has ended")
	for _, call := range []string{`{"tool":"search"}`, `{"tool":"refund","args":{"cents":1}}`} {
		must.Contain(t, h.Exits(1, call, "gate").Stdout, "entries were lost, so it counts as used up until")
	}
}
