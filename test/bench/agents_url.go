package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

func init() { suite("proxy-url", proxyOverHTTP) }

func proxyOverHTTP(b *Bench) {
	b.sealHome("tools: {mcp__s__search: {risk: R0_READ}}")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		got(w.Write(searchResult(got(io.ReadAll(r.Body)))))
	}))
	defer server.Close()
	n := max(b.N(2000), 200)
	direct := b.Func(func() {
		for i := range n {
			request := got(http.NewRequestWithContext(context.Background(), http.MethodPost, server.URL, strings.NewReader(searchCall(i))))
			response, err := server.Client().Do(request)
			must(err)
			got(io.Copy(io.Discard, response.Body))
			must(response.Body.Close())
		}
	})
	proxied := b.callInTurn(b.Chit("proxy", "--name", "s", "--url", server.URL), n)
	b.Report(Row{
		Name:  fmt.Sprintf("time that the proxy adds to %d calls with `--url`", n),
		Usage: Usage{Wall: proxied.Wall - direct.Wall}, Base: b.callInTurn(b.Floor(), n), Against: "floor", Within: proxyTarget,
	})
}
