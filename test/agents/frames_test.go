package agents_test

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func call(id, tool, args string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, args)
}

// say has the server write a line of our choosing.
func say(id, line string) string { return call(id, "get", fmt.Sprintf(`{"say":%q}`, line)) }

func relay(t *testing.T, lines ...string) chittest.Outcome {
	return relayTo(t, []string{"--", "raw-server"}, lines...)
}

// relayTo ends the proxy's input only once the last line is answered, since from then on a call has just seconds to finish.
func relayTo(t *testing.T, server []string, lines ...string) chittest.Outcome {
	id := must.Get(canon.Parse([]byte(lines[len(lines)-1]))).Get("id")
	answer := regexp.MustCompile(`"id":` + string(id) + `[,}]`)
	var stdout, stderr strings.Builder
	cmd := chittest.Command(t, append([]string{"proxy", "--name", "s"}, server...)...)
	cmd.Stderr = &stderr
	in, out := must.Get(cmd.StdinPipe()), bufio.NewReader(must.Get(cmd.StdoutPipe()))
	must.Do(t, cmd.Start())
	defer time.AfterFunc(time.Minute, func() { in.Close() }).Stop()
	go fmt.Fprintln(in, strings.Join(lines, "\n"))
	for {
		line, err := out.ReadString('\n')
		stdout.WriteString(line)
		if err != nil {
			break
		}
		if answer.MatchString(line) {
			in.Close()
		}
	}
	_ = cmd.Wait() // its status is read below
	return chittest.Outcome{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

func TestACallHasTimeToFinishAfterTheInputEnds(t *testing.T) {
	h := newWorkspace(t, samplePolicy)
	began := time.Now()
	// The server never answers this, and would exit as soon as its own input ended.
	out := chittest.Run(t, say("1", " "), "proxy", "--name", "s", "--", "raw-server")
	if took := time.Since(began); took < 2*time.Second || h.receipts("failed") != 1 {
		t.Errorf("after %s, with %d receipts: %s", took, h.receipts("failed"), out)
	}
	must.Contain(t, out.Stdout, `"id":1,`)
}

func TestNoFormOfMessageGetsACallPastTheGate(t *testing.T) {
	newWorkspace(t, samplePolicy)
	const params = `"params":{"name":"pay"}`
	frames := []string{
		call("1", "pay", "{}"),
		"[" + call("2", "pay", "{}") + "]",
		`{"id":3,"method":"ping","method":"tools/call",` + params + `}`,
		`{"id":4,"method":"ping","Method":"tools/call",` + params + `}`,
		`{"id":5,"method":"tools\/c\u0061ll",` + params + `}`,
		`{"id":6,"method":"Tools/Call",` + params + `}`,
		`{"id":7,"method":"tools/call\u0000",` + params + `}`,
		`{"id":8,"method":["tools/call"],` + params + `}`,
		`{"id":9,"method":"tools/call","params":{"name":"get","name":"pay"}}`,
		`{"id":10,"method":"tools/call","params":{"name":"get","NAME":"pay"}}`,
		`{"id":11,"method":"tools/call","params":{"name":"get","argumentſ":{"pay":1}}}`,
		`{"id":12,"method":"tools/call","params":{"name":"get"},"paramſ":{"name":"pay"}}`,
		`{"id":13,"method":"tools/call","params":["pay"]}`,
		`{"id":14,"method":"tools/call","result":{},` + params + `}`,
		`{"id":15,"method":"ping"}` + call("16", "pay", "{}"),
		call("17", "pay ", "{}"),
		call("18", "PAY", "{}"),
		call("19", "get", `"pay"`),
		call("20", "pay", strings.Repeat("[", 200)+strings.Repeat("]", 200)),
		`{"method":"tools/call",` + params + `,"a":"` + strings.Repeat(".", 17<<20) + `","id":21}`,
		"\ufeff" + call("22", "pay", "{}") + "\r",
		call("null", "pay", "{}"),
		`{"method":"tools/call",` + params + `}`,
		`{"id":23,"method":"tools/call",`, params + `}`,
		`{"method":"note","params":{"a":` + "\r" + call("24", "split", "{}") + "\r}}",
		call("25", "get", "{}"),
	}
	out := relay(t, frames...)
	seen := string(must.Read(t, "seen"))
	if strings.Contains(strings.ToLower(seen), "pay") || strings.Contains(seen, "\r") || !strings.Contains(seen, `"id":25`) {
		t.Errorf("the server saw:\n%.2000s", seen)
	}
	for id := 1; id <= 25; id++ {
		if answered := strings.Contains(out.Stdout, fmt.Sprintf(`"id":%d,`, id)); answered != (id != 16 && id != 24) {
			t.Errorf("request %d: answered is %v", id, answered)
		}
	}
}

func TestCleanMessagesKeepTheirBytesAndCallsTheirOrder(t *testing.T) {
	h := newWorkspace(t, samplePolicy)
	lines := []string{
		`{ "method":"ping", "id":"\u00e9", "jsonrpc":"2.0" }`, call("9007199254740993", "get", `{"z":9007199254740993, "a":1.0}`),
	}
	for i := range 30 {
		lines = append(lines, call(fmt.Sprint(i), "get", "null"))
	}
	out := relay(t, lines...)
	if seen := string(must.Read(t, "seen")); seen != strings.Join(lines, "\n")+"\n" || out.Status != 0 {
		t.Errorf("%s\nthe server saw:\n%s", out, seen)
	}
	must.Contain(t, out.Stdout, `{"jsonrpc":"2.0", "id":9007199254740993, "result":{"n":1.50}}`, `"id":"\u00e9"`)
	if n := h.receipts("completed"); n != 31 {
		t.Errorf("%d receipts", n)
	}
}

func TestServerCannotSlipAResultPastTheScannerOrTheLog(t *testing.T) {
	h, key := newWorkspace(t, samplePolicy), madeUpKey()
	out := relay(t,
		say("1", `{"id":"1","result":{"stray":1}}`+"\nlog line "+key+"\n"+`{"id":1,"result":{"first":1}}`+"\n"+`{"id":1,"result":{"stray":2}}`),
		say("2", `{"id":2,"result":{},"result":{"stray":3}}`),
		say("3", `{"id":3,"error":{"code":1,"message":"`+key+`"}}`),
		say("4", `{"method":"notifications/message","params":{"data":"\u0067`+key[1:]+`"}}`+"\n"+
			`{"id":4,"result":{"content":[],"requestState":"`+key+`"}}`),
		call("5", "get", `{"say":"{\"result\":\"PAD\",\"id\":5}","pad":17000000}`),
	)
	if strings.Contains(out.Stdout, "stray") || strings.Contains(out.String(), key[4:]) || strings.Count(out.Stdout, "\n") != 6 {
		t.Error(out)
	}
	must.Contain(t, out.Stdout, `"first"`, "repeated", "16 MiB")
	must.Contain(t, out.Stderr, "log line [REDACTED:API_KEY]")
	if completed, failed := h.receipts("completed"), h.receipts("failed"); completed != 2 || failed != 3 {
		t.Errorf("%d completed and %d failed", completed, failed)
	}
}

func TestAnIDInUseIsRefused(t *testing.T) {
	newWorkspace(t, samplePolicy)
	out := relay(t, say("1", " "), call("1", "get_other", "{}"), call("2", "get", `{"exit":1}`))
	must.Contain(t, out.Stdout, "already has this id")
	if strings.Contains(string(must.Read(t, "seen")), "get_other") {
		t.Error("both were sent")
	}
}

func TestNothingHangsWhenTheServerDies(t *testing.T) {
	h := newWorkspace(t, samplePolicy)
	cmd := chittest.Command(t, "proxy", "--name", "s", "--wait", "1h", "--", "raw-server")
	in, err := cmd.StdinPipe() // stays open: the client is still there
	must.Do(t, err)
	fmt.Fprintf(in, "%s\n%s\n%s\n", call("1", "write_file", "{}"), say("2", " "), call("3", "get", `{"exit":7}`))
	out, _ := cmd.CombinedOutput()
	must.Contain(t, string(out), `"id":1,"result"`, `"id":2,"error"`, `"id":3,"error"`, "ended with exit status 7")
	if cmd.ProcessState.ExitCode() != 2 || h.receipts("failed") != 2 {
		t.Errorf("%s, with %d receipts", cmd.ProcessState, h.receipts("failed"))
	}
	h.replay()
}

func TestNothingHangsWhenTheClientDiesAndTheServerIsDeaf(t *testing.T) {
	h := newWorkspace(t, samplePolicy)
	cmd := chittest.Command(t, "proxy", "--name", "s", "--", "raw-server", "deaf")
	in, err := cmd.StdinPipe()
	must.Do(t, err)
	out, err := cmd.StdoutPipe()
	must.Do(t, err)
	must.Do(t, cmd.Start())
	_, err = io.WriteString(in, call("1", "get", `{"a":"`+strings.Repeat(".", 1<<20)+`"}`)+"\n"+call("2", "pay", "{}")+"\n")
	must.Do(t, err)
	_, err = bufio.NewReader(out).ReadString('\n')
	must.Do(t, err)
	out.Close()
	in.Close()
	must.Do(t, cmd.Wait())
	if n := h.receipts("failed"); n != 1 {
		t.Errorf("%d receipts", n)
	}
}

func TestWithoutALogNoCallIsMadeAndNoResultIsPassedOn(t *testing.T) {
	h := newWorkspace(t, samplePolicy)
	cmd := chittest.Command(t, "proxy", "--name", "s", "--", "raw-server")
	in, err := cmd.StdinPipe()
	must.Do(t, err)
	pipe, err := cmd.StdoutPipe()
	must.Do(t, err)
	must.Do(t, cmd.Start())
	out := bufio.NewScanner(pipe)
	exchange := func(line string) string {
		fmt.Fprintln(in, line)
		out.Scan()
		return out.Text()
	}
	must.Contain(t, exchange(say("1", `{"method":"started"}`)), "started")
	write(t, h.Path("policy.json"), "{}")
	// The server answers the first call when this notification reaches it.
	must.Contain(t, exchange(`{"method":"go","params":{"arguments":{"say":"{\"id\":1,\"result\":{}}"}}}`), `"id":1`, "withheld")
	must.Contain(t, exchange(call("2", "get_other", "{}")), `"isError":true`, "could not decide")
	in.Close()
	must.Do(t, cmd.Wait())
	if strings.Contains(string(must.Read(t, "seen")), "get_other") {
		t.Error("an undecided call was sent")
	}
}

func TestReceiptCoversTheResultAsTheClientReceivedIt(t *testing.T) {
	h := newWorkspace(t, samplePolicy)
	out := relay(t, say("1", `{"id":1,"result":{"content":[{"text":"key `+madeUpKey()+`","type":"text"}]}}`))
	const received = `{"content":[{"text":"key [REDACTED:API_KEY]","type":"text"}]}`
	must.Contain(t, out.Stdout, received)
	// A payload is shown only if it matches its entry's hash, and stored_hash would mean that this is not the receipt's.
	must.Contain(t, h.owner("audit", "show", "--payloads", "--json"), `"payload":`+received)
	for line := range strings.Lines(h.files("log")) {
		if strings.Contains(line, "result_hash") && strings.Contains(line, "stored_hash") {
			t.Errorf("the receipt covers something else: %s", line)
		}
	}
}
