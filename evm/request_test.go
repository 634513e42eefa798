package evm

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/must"
)

// Logs hold the facts of such requests, so reading them otherwise would refute an honest disclosure.
func TestARequestsSpellingDoesNotChangeItsFacts(t *testing.T) {
	d := newFakeGate()
	text := string(must.Get(json.Marshal(d.quote(d.request(router, 0, swap(sender, 10, 9950)), 10_000))))
	want := d.observe([]byte(text), Stage{})
	if want.Flaw != "" || want.Slippage == nil {
		t.Fatalf("the plain request gives %+v", want)
	}
	for _, c := range []struct {
		old, new string
		same     bool
	}{
		{`"from":"0xa1`, `"from":"0XA1`, true},
		{`"unsigned":"0x`, `"unsigned":"0X`, true},
		{`"slippage":{`, `"slippage":{ `, true},
		{`"from":"0xa1`, `"from":"a1`, false},
		{`"from":"0xa1`, `"from":"0x`, false},
		{`"from":"` + sender.lower() + `"`, `"from":null`, false},
		{`"unsigned":"0x`, `"unsigned":"0x0`, false},
	} {
		got := d.observe([]byte(strings.Replace(text, c.old, c.new, 1)), Stage{})
		switch {
		case !strings.Contains(text, c.old):
			t.Errorf("the request lacks %s", c.old)
		case c.same && !reflect.DeepEqual(got, want), !c.same && got.Flaw != MalformedRequest:
			t.Errorf("%s gives %+v", c.new, got)
		}
	}
	wrongChecksum := "0xaBCD" + strings.Repeat("aB", 18)
	if _, err := ParseAddress(wrongChecksum); err == nil {
		t.Fatal("the checksum happens to be right")
	}
	if _, err := ParseRequest(fmt.Appendf(nil, `{"from":%q}`, wrongChecksum)); err != nil {
		t.Errorf("a request is asked for a checksum: %v", err)
	}
}
