package gate_test

import (
	"testing"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestAGrantThatIsDatedAheadIsRefusedButOneMayStartLater(t *testing.T) {
	h := chittest.New(t, chittest.Thresholds+"tools: {deploy: {risk: R3_EXECUTE}}\n")
	now, soon := h.Now().UnixMilli(), h.Now().Add(20*time.Second).UnixMilli()
	ahead := h.DraftGrant("deploy", time.Hour, nil)
	ahead.IssuedAt, ahead.NotBefore = soon, &now
	must.Fail(t, h.AddGrant(must.Get(ahead.Sign(h.Owner.Key))), "has not come")

	later := h.DraftGrant("deploy", time.Hour, nil)
	later.NotBefore = &soon
	h.Issue(later)
	h.Expect(call("deploy", `{"n":1}`), "ask no_grant")
	h.Advance(time.Minute)
	h.Expect(call("deploy", `{"n":2}`), "allow granted")
	h.ExpectReplay()
}
