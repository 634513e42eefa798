//go:build linux && !race

package hosts_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/chit/chit/internal/must"
)

type members = map[string]any

// A call is a tool and its arguments, which are text for a tool that takes a bare patch.
type call struct {
	tool string
	args any
}

// A step is one turn of the model.
type step struct {
	name string
	call call
	// first, if not nil, is what the owner does before the model makes the call.
	first func()
}

// A model plays a script over Anthropic's, OpenAI's or Gemini's protocol, and keeps all that it is sent.
type model struct {
	script []step

	mu       sync.Mutex
	received strings.Builder
	results  map[string]string // by the name of the step
}

func text(value any) string { return string(must.Get(json.Marshal(value))) }

// A request has the members of all three protocols.
type request struct {
	Model    string
	Stream   bool
	Tools    []any
	Messages []struct{ Content any }
	Input    []members
	Contents []struct{ Parts []members }
}

func (r request) results() (results []string) {
	for _, message := range r.Messages {
		blocks, _ := message.Content.([]any)
		for _, block := range blocks {
			if b, _ := block.(members); b["type"] == "tool_result" {
				results = append(results, text(b["content"]))
			}
		}
	}
	for _, item := range r.Input {
		if item["output"] != nil {
			results = append(results, text(item["output"]))
		}
	}
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			if part["functionResponse"] != nil {
				results = append(results, text(part["functionResponse"]))
			}
		}
	}
	return results
}

func (m *model) result(name string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.results[name]
}

// next notes a request, and gives the call to answer it with, or nil to end the turn. A host's requests for titles offer no tools.
func (m *model) next(body []byte, r request) (id string, _ *call) {
	results := r.results()
	m.mu.Lock()
	m.received.Write(body)
	for i, result := range results {
		m.results[m.script[i].name] = cmp.Or(m.results[m.script[i].name], result)
	}
	m.mu.Unlock()
	if len(r.Tools) == 0 || len(results) == len(m.script) {
		return "", nil
	}
	s := m.script[len(results)]
	if s.first != nil {
		s.first()
	}
	return fmt.Sprintf("toolu_%024d", len(results)), &s.call
}

func (m *model) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	var r request
	_ = json.Unmarshal(body, &r) // what is not a request for the model gets 404
	var events []members
	switch path := req.URL.Path; {
	case strings.HasSuffix(path, "/messages") && r.Stream:
		id, c := m.next(body, r)
		events = anthropicEvents(r.Model, id, c)
	case strings.HasSuffix(path, "/responses"):
		events = openAIEvents(m.next(body, r))
	case strings.HasSuffix(path, ":streamGenerateContent"):
		events = geminiEvents(m.next(body, r))
	default:
		m.next(body, request{})
		http.NotFound(w, req)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if event["type"] != nil {
			fmt.Fprintf(w, "event: %s\n", event["type"])
		}
		fmt.Fprintf(w, "data: %s\n\n", text(event))
	}
}

func anthropicEvents(model, id string, c *call) []members {
	block, delta, stop := members{"type": "text", "text": ""}, members{"type": "text_delta", "text": "done"}, "end_turn"
	if c != nil {
		block, stop = members{"type": "tool_use", "id": id, "name": c.tool, "input": members{}}, "tool_use"
		delta = members{"type": "input_json_delta", "partial_json": text(c.args)}
	}
	usage := members{"input_tokens": 1, "output_tokens": 1}
	message := members{"id": "msg_" + id, "type": "message", "role": "assistant", "model": model, "content": []any{}, "usage": usage}
	return []members{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": members{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

func openAIEvents(id string, c *call) []members {
	item := members{"type": "message", "role": "assistant", "id": "m", "content": []members{{"type": "output_text", "text": "done"}}}
	if c != nil {
		item = members{"type": "function_call", "call_id": id, "name": c.tool, "arguments": text(c.args)}
		if space, name, ok := strings.Cut(c.tool, "."); ok { // an MCP server's
			item["namespace"], item["name"] = space, name
		}
		if patch, bare := c.args.(string); bare {
			item = members{"type": "custom_tool_call", "call_id": id, "name": c.tool, "input": patch}
		}
	}
	usage := members{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
	return []members{
		{"type": "response.created", "response": members{"id": "r"}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": members{"id": "r", "usage": usage}},
	}
}

func geminiEvents(_ string, c *call) []members {
	part := members{"text": "done"}
	if c != nil {
		part = members{"functionCall": members{"name": c.tool, "args": c.args}}
	}
	candidate := members{"content": members{"role": "model", "parts": []members{part}}, "finishReason": "STOP"}
	return []members{{"candidates": []members{candidate}, "usageMetadata": members{"totalTokenCount": 2}}}
}
