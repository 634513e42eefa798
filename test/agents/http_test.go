package agents_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func headerFile(t *testing.T, text string) string {
	must.Do(t, os.WriteFile("headers", []byte(text), 0o600))
	return "headers"
}

func TestOfficialServerWorksOverHTTP(t *testing.T) {
	for _, c := range []struct {
		version string
		options mcp.StreamableHTTPOptions
	}{
		{"2025-03-26", mcp.StreamableHTTPOptions{JSONResponse: true}},
		{"2025-11-25", mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}},
		{"2026-07-28", mcp.StreamableHTTPOptions{Stateless: true}},
	} {
		t.Run(c.version, func(t *testing.T) {
			h, ctx := newWorkspace(t, samplePolicy), t.Context()
			server := sampleServer(io.Discard)
			properties := map[string]any{"text": map[string]any{"type": "string", "x-mcp-header": "Text"}}
			server.AddTool(&mcp.Tool{Name: "get_routed", InputSchema: map[string]any{"type": "object", "properties": properties}},
				func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "routed"}}}, nil
				})
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &c.options)
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.Header.Get("Authorization") != "Bearer "+madeUpKey():
					t.Errorf("%s came without the credential", r.Method)
				case r.URL.Path != "/mcp/":
					http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
				default:
					handler.ServeHTTP(w, r)
				}
			})
			headers := headerFile(t, "\ufeff# for the sample\r\n\r\nauthorization:  Bearer "+madeUpKey()+"\r\n")
			client := connect(t, c.version, "--name", "s", "--url", url+"/mcp", "--header-file", headers)
			for _, err := range client.Tools(ctx, nil) {
				must.Do(t, err)
			}
			must.Contain(t, client.call(ctx, "get_text", madeUpKey()), "[REDACTED:API_KEY]")
			must.Contain(t, client.call(ctx, "get_routed", "Zürich "), "routed")
			must.Contain(t, client.call(ctx, "pay", ""), "error: chit: ")
			if !c.options.JSONResponse {
				must.Contain(t, client.call(ctx, "confirm", ""), "state kept: true")
			}
			must.Do(t, client.Close())
			for range server.Sessions() {
				t.Error("a session outlived the proxy")
			}
			if stderr := string(must.Read(t, client.stderr)); stderr != "" || h.receipts("failed") != 0 {
				t.Errorf("%d failed: %s", h.receipts("failed"), stderr)
			}
		})
	}
}

func TestEveryRequestIsAnsweredWhateverHTTPDoes(t *testing.T) {
	newWorkspace(t, samplePolicy)
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another site was followed") })
	events := func(w http.ResponseWriter, text string) {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		fmt.Fprint(w, text)
	}
	for want, handler := range map[string]http.HandlerFunc{
		"--header-file":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"502 Bad Gateway": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"follows no redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere, http.StatusPermanentRedirect)
		},
		"which is not MCP":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"cannot reach":      func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"without answering": func(w http.ResponseWriter, _ *http.Request) { events(w, ": hello\n\n") },
		"16 MiB":            func(w http.ResponseWriter, _ *http.Request) { events(w, "data: "+strings.Repeat(".", 17<<20)) },
		`"code":-32022`: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"id":null,"error":{"code":-32022,"message":"no"}}`, http.StatusBadRequest)
		},
		`"batched":1`: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, "[\n {\"id\": 1,\n \"result\": {\"batched\": 1}}\n]\n")
		},
		`"resumed":1`: func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Last-Event-Id") == "e1" {
				events(w, "event: message\r\ndata: {\"id\":1,\r\ndata: \"result\":{\"resumed\":1}}\r\n\r\n")
			} else {
				events(w, "id: e1\nretry: 1\ndata:\n\n")
			}
		},
	} {
		var posts atomic.Int32
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				posts.Add(1)
			}
			handler(w, r)
		})
		out := relayTo(t, []string{"--url", url + "/a-private-path"}, call("1", "get", "{}"))
		must.Contain(t, out.Stdout, want, `"id":1`)
		if posts.Load() != 1 || strings.Count(out.Stdout, "\n") != 1 || strings.Contains(out.String(), "a-private-path") {
			t.Errorf("after %d posts: %s", posts.Load(), out)
		}
	}
}

func TestACancelledCallIsCancelledAtTheServerOverHTTP(t *testing.T) {
	for version, options := range map[string]*mcp.StreamableHTTPOptions{"2025-11-25": nil, "2026-07-28": {Stateless: true}} {
		h := newWorkspace(t, samplePolicy)
		started, ended := make(chan struct{}), make(chan struct{})
		server := sampleServer(io.Discard)
		handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body := must.Get(io.ReadAll(r.Body))
			if !strings.Contains(string(body), `"block"`) {
				r.Body = io.NopCloser(strings.NewReader(string(body)))
				handler.ServeHTTP(w, r)
				return
			}
			close(started)
			<-r.Context().Done()
			close(ended)
		})
		c := connect(t, version, "--name", "s", "--url", url)
		ctx, cancel := context.WithCancel(t.Context())
		result := c.start(ctx, "block", "")
		<-started
		must.Contain(t, c.call(t.Context(), "get_text", "meanwhile"), "meanwhile")
		cancel()
		must.Contain(t, <-result, "canceled")
		<-ended
		must.Do(t, c.Close())
		if n := h.receipts("failed"); n != 1 {
			t.Errorf("%s: %d receipts of failure", version, n)
		}
	}
}

func TestProxyEndsWithItsSession(t *testing.T) {
	newWorkspace(t, samplePolicy)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Session-Id") == "one" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Mcp-Session-Id", "one")
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"id":1,"result":{"protocolVersion":"2025-11-25"}}`)
	})
	cmd := chittest.Command(t, "proxy", "--name", "s", "--url", url)
	fmt.Fprintf(must.Get(cmd.StdinPipe()), "%s\n%s\n", `{"id":1,"method":"initialize"}`, call("2", "get", "{}"))
	out, _ := cmd.CombinedOutput()
	must.Contain(t, string(out), `"id":2,"error"`, "start the proxy again")
	if cmd.ProcessState.ExitCode() != 2 {
		t.Error(cmd.ProcessState)
	}
}

func TestUnsafeOrUnclearServerFlagsAreRefused(t *testing.T) {
	newWorkspace(t, samplePolicy)
	url := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was made") })
	refused := func(want string, args ...string) {
		t.Helper()
		out := chittest.Run(t, "", append([]string{"proxy", "--name", "s"}, args...)...)
		if out.Status != 2 || !strings.Contains(out.Stderr, want) || strings.Contains(out.Stderr, "swordfish") {
			t.Errorf("%s: %s", args, out)
		}
	}
	refused("use https", "--url", "http://server.invalid/swordfish")
	refused("such as https://", "--url", "swordfish")
	refused("not both", "--url", url, "--", "raw-server")
	refused("needs --url", "--header-file", "headers", "--", "raw-server")
	refused("not a folder", "--base", "missing", "--", "raw-server")
	refused("line 2 is not a header", "--url", url, "--header-file", headerFile(t, "\nBearer swordfish"))
	refused("line 1 sets Mcp-Session-Id", "--url", url, "--header-file", headerFile(t, "mcp-session-id: swordfish"))
	must.Do(t, os.Chmod("headers", 0o644))
	refused("chmod 600", "--url", url, "--header-file", "headers")
}
