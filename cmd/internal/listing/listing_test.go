package listing_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/must"
)

func TestAnAuditorFindsWhoApprovedRefundsOver100InMarch(t *testing.T) {
	finance, lead := chittest.NewIdentity(t), chittest.NewIdentity(t)
	h := chittest.New(t, chittest.Policy+fmt.Sprintf(`  refund: {risk: R4_MONEY, amount: amount_micro, counterparty: to}
quorum: {threshold: 1, approvers: {finance: %s, support lead: %s}}
`, finance.Key.PublicKey(), lead.Key.PublicKey()))
	year := time.Now().Year() + 1
	for i, c := range []struct {
		day, tool string
		cents     int64
		by        *chittest.Identity
		verdict   string
		paid      bool
	}{
		{"02-28", "refund", 500_00, finance, "approved", true},
		{"03-01", "refund", 100_01, finance, "approved", true},
		{"03-02", "refund", 100_00, lead, "approved", true},
		{"03-03", "pay", 400_00, finance, "approved", true},
		{"03-04", "refund", 700_00, finance, "denied", false},
		{"03-15", "refund", 250_00, lead, "approved", true},
		{"03-31", "refund", 900_00, finance, "approved", false},
		{"04-01", "refund", 300_00, finance, "approved", true},
	} {
		noon := must.Get(time.Parse(time.DateTime, fmt.Sprintf("%d-%s 12:00:00", year, c.day)))
		h.Advance(noon.Sub(h.Now()))
		call := chittest.Call(c.tool, fmt.Sprintf(`{"to":"customer %d","amount_micro":%d}`, i, c.cents*10_000))
		must.Do(t, h.Present(h.SignApproval(c.by, h.Decide(call).Approval, c.verdict, "")))
		if c.paid {
			h.Expect(call, "allow approved")
		}
	}
	bundle := filepath.Join(t.TempDir(), "bundle.zip")
	h.OK("", "audit", "export", "-o", bundle)
	edited := h.Copy(t)
	replace(t, edited, `"amount":900000000`, `"amount":100000000`)
	script := strings.NewReplacer("$BUNDLE", bundle, "$EDITED", edited.Log(), "$OWNER", h.Owner.File.ID, "$YEAR", fmt.Sprint(year)).
		Replace(string(must.Read(t, "testdata/refunds.txtar")))
	chittest.Scripts(t, filepath.Dir(must.Save(t, "refunds.txtar", []byte(script))))
}

func firstSegment(h *chittest.Home) string { return filepath.Join(h.Log(), logfile.SegmentName(0)) }

func replace(t *testing.T, h *chittest.Home, old, with string) {
	text := must.Read(t, firstSegment(h))
	must.Contain(t, string(text), old)
	must.Do(t, os.WriteFile(firstSegment(h), bytes.Replace(text, []byte(old), []byte(with), 1), 0o600))
}

func TestOCSFEventsHaveWhatTheirClassRequires(t *testing.T) {
	h := chittest.New(t, chittest.Policy+"  drop: {risk: R3_EXECUTE, deny: true}\n")
	h.Record(h.Decide(chittest.Call("search", `{"q":"pears"}`)), `"plums"`)
	h.Decide(chittest.Call("drop", ""))
	h.Approve(h.Decide(chittest.Pay("acme", 5_000_000)))
	h.Decide(chittest.Pay("acme", 5_000_000))
	h.OK("", "disarm")
	out := h.OK("", "audit", "show", "--ocsf")
	var got []string
	for line := range strings.Lines(out) {
		var e struct {
			Time        int64
			Class       int `json:"class_uid"`
			Category    int `json:"category_uid"`
			Type        int `json:"type_uid"`
			Activity    int `json:"activity_id"`
			Severity    int `json:"severity_id"`
			Disposition int `json:"disposition_id"`
			Metadata    struct {
				Version, UID string
				Sequence     int
				Product      struct{ Name string }
			}
			Actor    struct{ User struct{ UID, Name string } }
			API      struct{ Operation string }
			Source   struct{ UID string } `json:"src_endpoint"`
			Unmapped struct{ Approvers []string }
		}
		must.Do(t, json.Unmarshal([]byte(line), &e))
		m := e.Metadata
		if e.Time < 1e12 || e.Class != 6003 || e.Category != 6 || e.Type != 600300+e.Activity || e.Activity == 0 || e.Severity == 0 ||
			m.Version == "" || m.UID == "" || m.Product.Name != "chit" || m.Sequence != len(got) ||
			e.Actor.User.UID+e.Actor.User.Name == "" || e.Source.UID != h.Agent.File.ID {
			t.Errorf("a required member is wrong in %s", line)
		}
		got = append(got, fmt.Sprint(e.API.Operation, " ", e.Disposition, e.Unmapped.Approvers))
	}
	want := "policy 0 [], search 1 [], search 0 [], drop 2 [], pay 14 [], pay 8 [owner], pay 1 [owner], disarm 0 []"
	if strings.Join(got, ", ") != want || strings.Contains(out, "pears") || strings.Contains(out, "acme") {
		t.Errorf("got %q from %s", got, out)
	}
}
