package remote_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/must"
)

func TestTheClientDeniesOnAnyStrangeReply(t *testing.T) {
	const allow = `{"id":"c1","decision":"allow","risk":"R0_READ","reason":"automatic","index":1}`
	for _, reply := range []struct {
		status int
		body   string
	}{
		{200, ""}, {200, "null"}, {200, "{}"}, {200, "<html>"}, {200, "[]"}, {200, "[{}]"}, {200, allow[:40]}, {500, allow}, {302, allow},
		{200, strings.Replace(allow, "c1", "c2", 1)}, {200, strings.Replace(allow, "allow", "yes", 1)},
		{200, `[{"answer":` + allow + `},{"answer":` + allow + `}]`},
	} {
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(reply.status)
			_, _ = io.WriteString(w, reply.body)
		}))
		client, r := must.Get(remote.Dial(other.URL, "t")), gate.Request{ID: "c1", Tool: "search"}
		if a, err := client.Decide(t.Context(), r); err == nil || a.Decision != governance.Deny {
			t.Errorf("Decide, given %v: %+v", reply, a)
		}
		if a, err := client.Submit(t.Context(), r)(); err == nil || a.Decision != governance.Deny {
			t.Errorf("Submit, given %v: %+v", reply, a)
		}
		other.Close()
	}
}
