package gate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func TestPathRulesFollowDotsAndLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("making links needs a privilege")
	}
	root := t.TempDir()
	for _, dir := range []string{"docs/deep/er", "docs/private", "docs-old", "outside/sub"} {
		must.Do(t, os.MkdirAll(filepath.Join(root, dir), 0o700))
	}
	must.Do(t, os.Mkdir(filepath.Join(root, "home"), 0o700))
	h := chittest.NewIn(t, filepath.Join(root, "home"), chittest.Thresholds+fmt.Sprintf(`tools:
  read: {risk: R0_READ, paths: {arg: path, allow: [%[1]s/docs], deny: [%[1]s/docs/private]}}
  any: {risk: R0_READ, paths: {arg: path, allow: ["*"]}}
  none: {risk: R0_READ, paths: {arg: path, allow: []}}
  move: {risk: R0_READ, paths: {arg: [from, to], allow: [%[1]s/docs]}}
`, root))
	for link, target := range map[string]string{
		"docs/out": "../outside/sub", "docs/in": "deep/er", "docs/dangling": root + "/outside/new", "docs/soon": "new",
		"docs/chain": "dangling", "docs/loop": "loop", "docs/peek": "private", "docs/keys": h.Dir,
	} {
		must.Do(t, os.Symlink(target, filepath.Join(root, link)))
	}
	at := func(tool, path string) gate.Request {
		return gate.Request{Tool: tool, Args: fmt.Appendf(nil, `{"path":%q}`, strings.Replace(path, "@", root, 1)), Dir: root}
	}
	for _, path := range []string{
		"@/docs", "@/docs/", "@/docs/new/file", "docs/./deep/../a", "@//docs/in/x", "@/docs/soon", "@/outside/../docs/a",
	} {
		h.Expect(at("read", path), "allow automatic")
	}
	for _, path := range []string{
		"@/docs-old/a", "@/docs/../outside", "@/docs/..", "../docs", "@/docs/out", "@/docs/out/x", "@/docs/out/../x", "@/docs/in/../../x",
		"@/docs/dangling", "@/docs/chain", "@/docs/loop", "@/docs/new/../out/x", "@/docs/private/x", "@/docs/PRIVATE/x", "@/docs/peek/x",
		"~/docs", "file://@/docs", "@/docs/a ",
	} {
		h.Expect(at("read", path), "deny path_refused")
	}
	h.Expect(at("none", "@/docs"), "deny path_refused")
	h.Expect(at("any", "@/docs/keys/keys"), "deny path_refused")
	h.Expect(call("read", `{"path":"docs/a"}`), "deny path_refused")
	h.Expect(call("move", fmt.Sprintf(`{"from":"%[1]s/docs/a","to":"%[1]s/outside/a"}`, root)), "deny path_refused")
	h.Expect(call("read", fmt.Sprintf(`{"path":["%[1]s/docs/a","%[1]s/docs/b"]}`, root)), "allow automatic")
	h.Expect(call("read", fmt.Sprintf(`{"path":["%[1]s/docs/a","%[1]s/outside/a"]}`, root)), "deny path_refused")
	h.Expect(call("read", `{"path":[]}`), "deny bad_argument")
	for _, args := range []string{`{}`, `{"path":1}`, `{"path":["@",1]}`, `{"path":""}`, `{"path":"@","Path":"/"}`, `{"path":"@\u0000/"}`} {
		h.Expect(call("read", strings.Replace(args, "@", root+"/docs", 1)), "deny bad_argument")
	}
	h.ExpectReplay()
}

func TestHostRulesParseTheURL(t *testing.T) {
	h := chittest.New(t, chittest.Thresholds+
		`tools: {fetch: {risk: R0_READ, hosts: {arg: url, allow: [Example.com, "api.test:8443", 192.0.2.7, "[2001:db8::1]"]}}}`)
	fetch := func(address string) gate.Request { return call("fetch", fmt.Sprintf(`{"url":%q}`, address)) }
	for _, address := range []string{
		"https://example.com", "HTTP://A.EXAMPLE.COM./x?y#z", "https://example.com:444/",
		"https://api.test:8443/", "http://192.0.2.7/", "http://[2001:db8::1]:80/",
	} {
		h.Expect(fetch(address), "allow automatic")
	}
	for _, address := range []string{
		"https://notexample.com", "https://example.com.other.test", "https://other.test/example.com", "https://other.test?.example.com",
		"https://other.test#.example.com", "https://example.com@other.test", "https://other.test@example.com", `https://other.test\.example.com`,
		`https://other.test\@example.com`, "https://other.test%2f.example.com",
		"https://other.test:.example.com:443", "https://[other.test:.example.com]/",
		"https://other.test\t.example.com", "https://other.test\uff0f.example.com",
		" https://example.com", "https:example.com", "https:///example.com",
		"//example.com", "example.com", "ftp://example.com", "file://example.com/etc", "https://api.test/",
		"http://1.192.0.2.7/", "http://[::ffff:192.0.2.7]/",
	} {
		h.Expect(fetch(address), "deny host_refused")
	}
}

func TestNoLooserRuleGetsPastAStricterOne(t *testing.T) {
	h := chittest.New(t, chittest.Thresholds+`senders: {guest: guest}
tools:
  "*_tool": {risk: R0_READ}
  "*_write_tool": {risk: R2_WRITE}
  safe_write_tool: {risk: R0_READ}
  "web*": {risk: R1_DRAFT, hosts: {arg: url, allow: ["*"]}}
  "web_post*": {risk: R1_DRAFT, hosts: {arg: url, allow: [example.com]}}
  web_get: {risk: R0_READ, hosts: {arg: url, allow: [example.com]}}
  wipe: {risk: R2_WRITE, deny: true}
  "x_*": {risk: R0_READ}
`)
	must.Fail(t, h.TrySeal(chittest.Thresholds+"tools: {bash: {risk: R0_READ}}"), "at least R3_EXECUTE")
	h.Expect(call("a_tool", ""), "allow automatic")
	h.Expect(call("a_write_tool", ""), "ask no_grant")
	h.Expect(call("safe_write_tool", ""), "allow automatic")
	h.Expect(call("x_bash", ""), "ask no_grant")
	elsewhere := `{"url":"https://other.test"}`
	h.Expect(call("web_head", elsewhere), "allow automatic")
	h.Expect(call("web_post_form", elsewhere), "deny host_refused")
	h.Expect(call("web_GET", elsewhere), "deny host_refused")
	h.Expect(call("WIPE", ""), "deny tool_denied")
	for _, name := range []string{"wipe ", "wi\u200bpe", "wipe\n"} {
		h.Expect(call(name, ""), "deny bad_tool_name")
	}
	for _, name := range []string{
		"x_skill_manage", "x_sKill_manage", "x_CronJob", "x_memory", "x_meMory", "x_signer_new_thing", "x_oracle_exec_frobnicate",
		"x_oracle_conTrol_arm", "x_evm_sign", "x_btc_send", "x_bitcoin_sign", "x_sol_send", "x_solana_sign",
	} {
		h.Expect(gate.Request{Tool: name, Sender: "guest"}, "deny owner_only")
	}
	h.ExpectReplay()
}

func TestNoSettingLetsMoneyOrAnUnlistedToolRunByItself(t *testing.T) {
	const loosest = "max_risk_auto: R4_MONEY\nrequire_approval_above: R4_MONEY\ndeny_above: R4_MONEY\n"
	h := chittest.New(t, loosest+strings.TrimPrefix(chittest.Policy, chittest.Thresholds)+"host_prompt_up_to: R3_EXECUTE\n")
	h.Expect(call("deploy", ""), "allow automatic")
	h.Expect(call("other", ""), "ask unlisted_tool")
	for _, r := range []gate.Request{pay("a", 1), call("sendPayment", "")} {
		r.Prompt = true
		if a := h.Decide(r); a.Allowed() || a.Prompt || a.Risk.String() != "R4_MONEY" {
			t.Errorf("%s: %+v", r.Tool, a)
		}
	}
}
