package serve

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chit/chit/internal/loopback"
)

func echo(w http.ResponseWriter, r *http.Request) {
	switch body, err := Body(r); {
	case err != nil:
		Fail(w, err)
	case strings.Contains(string(body), "break"):
		Fail(w, errors.New("private detail"))
	default:
		JSON(w, http.StatusOK, string(body))
	}
}

func TestGuardRefusesPagesAndExcess(t *testing.T) {
	handler := Guard(Limits{MaxBody: 32, PerMinute: 6}, Routes(Route{http.MethodPost, "/", echo}))
	large := `{"Text":"` + strings.Repeat("a", 32) + `"}`
	for _, c := range []struct {
		body   string
		change func(*http.Request)
		want   string
	}{
		{`{}`, func(r *http.Request) { r.Host = "localhost.example" }, "forbidden-host"},
		{`{}`, func(r *http.Request) { r.Header.Set("Origin", "http://localhost:3000") }, "forbidden-origin"},
		{`{}`, func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") }, "forbidden-origin"},
		{`{"Text":"hello"}`, func(r *http.Request) { r.Host = "[::1]:80" }, "hello"},
		{large, nil, "payload-too-large"},
		{large, func(r *http.Request) { r.ContentLength = -1 }, "payload-too-large"},
		{`{"Text":"break"}`, nil, "internal-error"},
		{`{}`, func(r *http.Request) { r.Method = http.MethodGet }, "method-not-allowed"},
		{`{}`, func(r *http.Request) { r.URL.Path = "/other" }, "not-found"},
		{`{}`, nil, "rate-limited"},
	} {
		r, w := httptest.NewRequestWithContext(t.Context(), http.MethodPost,
			"http://localhost/", strings.NewReader(c.body)), httptest.NewRecorder()
		if c.change != nil {
			c.change(r)
		}
		handler.ServeHTTP(w, r)
		if got := w.Body.String(); !strings.Contains(got, c.want) || strings.Contains(got, "private") {
			t.Errorf("want %s, got %d %s", c.want, w.Code, got)
		}
	}
}

func TestShutdownLetsARequestFinish(t *testing.T) {
	for _, addr := range []string{"127.0.0.1:0", "unix:s"} {
		t.Chdir(t.TempDir())
		l, err := Listen(addr)
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() {
			done <- Run(ctx, l, Guard(Limits{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { stop(); echo(w, r) })))
		}()
		client, base, _ := loopback.Client(Addr(l))
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, base, strings.NewReader(`{"Text":"last"}`))
		reply, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(reply.Body)
		if err := errors.Join(reply.Body.Close(), <-done); err != nil || !strings.Contains(string(body), "last") {
			t.Errorf("%s: %s, %v", addr, body, err)
		}
	}
}

func TestListenTakesOverOnlyADeadSocket(t *testing.T) {
	t.Chdir(t.TempDir())
	first, err := Listen("unix:s")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Listen("unix:s"); err == nil {
		t.Error("took over a live socket")
	}
	first.(*net.UnixListener).SetUnlinkOnClose(false)
	_ = first.Close()
	second, err := Listen("unix:s")
	if err != nil {
		t.Fatal(err)
	}
	_ = second.Close()
	file := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Listen(file); err == nil {
		t.Error("took over a file")
	}
}
