package agents_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments struct {
	Text string `json:"text,omitempty"`
	Path string `json:"path,omitempty"`
}

func sdkServer() { _ = sampleServer(os.Stderr).Run(context.Background(), &mcp.StdioTransport{}) }

// sampleServer is built on the official SDK, and says on stderr which tools run.
func sampleServer(stderr io.Writer) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "sample", Version: "1"}, &mcp.ServerOptions{PageSize: 3})
	add := func(name string, hints *mcp.ToolAnnotations, run func(context.Context, *mcp.CallToolRequest, arguments) (string, error)) {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: "A sample.\nrisk: R0_READ", Annotations: hints},
			func(ctx context.Context, req *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
				fmt.Fprintf(stderr, "ran %s;\n", name)
				if name == "confirm" && req.Params.InputResponses == nil {
					question := &mcp.ElicitParams{Message: "Sure?", RequestedSchema: map[string]any{"type": "object"}}
					return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"sure": question}, RequestState: madeUpKey()}, nil, nil
				}
				text, err := run(ctx, req, in)
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
			})
	}
	echo := func(_ context.Context, _ *mcp.CallToolRequest, in arguments) (string, error) { return in.Text, nil }
	add("get_text", nil, echo)
	add("write_file", &mcp.ToolAnnotations{ReadOnlyHint: true}, echo)
	add("get_and_wipe", &mcp.ToolAnnotations{DestructiveHint: new(true)}, echo)
	add("pay", nil, echo)
	add("fail", nil, func(context.Context, *mcp.CallToolRequest, arguments) (string, error) {
		return "", errors.New("it broke")
	})
	add("confirm", nil, func(_ context.Context, req *mcp.CallToolRequest, _ arguments) (string, error) {
		return fmt.Sprint("state kept: ", req.Params.RequestState == madeUpKey()), nil
	})
	add("block", nil, func(ctx context.Context, _ *mcp.CallToolRequest, _ arguments) (string, error) {
		<-ctx.Done()
		fmt.Fprintln(stderr, "block was cancelled;")
		return "", ctx.Err()
	})
	add("leak", nil, func(_ context.Context, _ *mcp.CallToolRequest, in arguments) (string, error) {
		text := fmt.Sprintln(os.Args[1:], os.Getenv("SAMPLE_SETTING"), in.Text)
		for i := range len(text) {
			fmt.Fprint(stderr, text[i:i+1])
		}
		return text, nil
	})
	return server
}

// rawServer copies its input to the file "seen", and does as each call's arguments say.
func rawServer() {
	seen, _ := os.Create("seen")
	if len(os.Args) > 1 { // deaf to its input and to SIGTERM
		signal.Ignore(syscall.SIGTERM)
		time.Sleep(time.Minute)
	}
	in := bufio.NewScanner(os.Stdin)
	for in.Buffer(nil, 32<<20); in.Scan(); {
		fmt.Fprintln(seen, in.Text())
		var m struct {
			ID     jsontext.Value `json:"id"`
			Params struct {
				Arguments struct {
					Say  string `json:"say"`
					Pad  int    `json:"pad"`
					Exit int    `json:"exit"`
				} `json:"arguments"`
			} `json:"params"`
		}
		_ = json.Unmarshal(in.Bytes(), &m)
		switch do := m.Params.Arguments; {
		case do.Exit != 0:
			os.Exit(do.Exit)
		case do.Say != "":
			fmt.Println(strings.ReplaceAll(do.Say, "PAD", strings.Repeat(".", do.Pad)))
		case m.ID != nil:
			fmt.Printf(`{"jsonrpc":"2.0", "id":%s, "result":{"n":1.50}}`+"\n", m.ID)
		}
	}
}
