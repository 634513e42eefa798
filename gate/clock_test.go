package gate_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

const (
	oneDay   = 24 * time.Hour
	twoYears = 730 * oneDay
)

func retainUnattended(h *chittest.Home) {
	h.Gate().KeepRetention(h.T.Context(), false, func(_ [][]byte, err error) { must.Do(h.T, err) })
}

func TestUnattendedRetentionWaitsADayAfterALeap(t *testing.T) {
	for name, leap := range map[string]func(*chittest.Home){
		"the uptime contradicts it": func(h *chittest.Home) { h.Jump(twoYears) },
		"nothing bears it out": func(h *chittest.Home) {
			h.Restart()
			must.Do(t, os.Remove(h.Path("clock")))
			h.Advance(twoYears)
		},
	} {
		h := chittest.New(t, chittest.Policy)
		h.Decide(chittest.Call("search", `{"q":"okapi"}`))
		leap(h)
		for range 3 {
			retainUnattended(h)
			if !holdsPayload(h, "okapi") {
				t.Fatalf("%s: erased at once", name)
			}
			h.Restart()
			h.Advance(9 * time.Hour)
		}
		retainUnattended(h)
		if holdsPayload(h, "okapi") {
			t.Errorf("%s: kept although the clock ran on for a day", name)
		}
		h.ExpectReplay()
	}
}

func TestTimeThatTheUptimeBearsOutIsBelievedAtOnce(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Decide(chittest.Call("search", `{"q":"okapi"}`))
	h.Restart()
	h.Advance(twoYears)
	retainUnattended(h)
	if holdsPayload(h, "okapi") {
		t.Error("it was kept")
	}
}

func TestAHomeThatIsUsedOnlyBetweenLongRestsGetsItsRetention(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Decide(chittest.Call("search", `{"q":"okapi"}`))
	for range 2 {
		h.Restart()
		must.Do(t, os.Remove(h.Path("clock")))
		h.Advance(400 * oneDay)
		retainUnattended(h)
	}
	if holdsPayload(h, "okapi") {
		t.Error("it was kept")
	}
}

func TestPayloadsFromAJumpAndAfterItExpireOnceTheClockIsReset(t *testing.T) {
	h := chittest.New(t, chittest.Policy)
	h.Jump(twoYears)
	h.Decide(chittest.Call("search", `{"q":"okapi"}`))
	h.Jump(-twoYears)
	must.Get(h.Gate().ResetClock(t.Context(), h.Owner.Key))
	h.Decide(chittest.Call("search", `{"q":"lemur"}`))
	for _, kept := range []bool{true, false} {
		h.Advance(200 * oneDay)
		retainUnattended(h)
		if holdsPayload(h, "okapi") != kept || holdsPayload(h, "lemur") != kept {
			t.Errorf("want both kept: %v", kept)
		}
	}
}

func TestNoWindowRollsWithAJump(t *testing.T) {
	h := chittest.New(t, strings.Replace(chittest.Policy, "R1_DRAFT}", "R1_DRAFT, rate: 1/1h}", 1))
	h.Grant("pay", 20*time.Hour, &governance.Ceiling{Cumulative: new(int64(10)), Window: new(time.Hour.Milliseconds())})
	h.Expect(chittest.Pay("acme", 10), "allow granted")
	h.Expect(chittest.Call("draft", ""), "allow automatic")
	for range 3 {
		h.Jump(2 * time.Hour)
		h.Expect(chittest.Pay("acme", 10), "ask cumulative_exceeded")
		h.Expect(chittest.Call("draft", ""), "deny rate_exceeded")
		h.Restart()
	}
	h.Advance(61 * time.Minute)
	h.Expect(chittest.Pay("acme", 10), "allow granted")
	h.Expect(chittest.Call("draft", ""), "allow automatic")
	h.ExpectReplay()
}
