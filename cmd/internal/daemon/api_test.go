package daemon

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/vectors"
)

type openAPI struct {
	Paths      map[string]map[string]struct{ Security *[]any }
	Components struct {
		Schemas map[string]struct{ Properties map[string]any }
	}
}

func readOpenAPI(t *testing.T) (api openAPI) {
	text, err := os.ReadFile(vectors.Repo("spec", "openapi.yaml"))
	if err == nil {
		err = yaml.Unmarshal(text, &api)
	}
	if err != nil {
		t.Fatal(err)
	}
	return api
}

func TestOpenAPIListsTheRoutes(t *testing.T) {
	s := &Server{metrics: newMetrics()}
	needsToken, described := map[string]bool{}, map[string]bool{}
	for _, r := range s.routes() {
		needsToken[r.Method+" "+r.Path] = true
	}
	for _, r := range s.openRoutes() {
		needsToken[r.Method+" "+r.Path] = false
	}
	needsToken["GET "+daemonapi.PathProof] = false
	for path, methods := range readOpenAPI(t).Paths {
		for method, operation := range methods {
			described[strings.ToUpper(method)+" "+path] = operation.Security == nil
		}
	}
	if !maps.Equal(needsToken, described) {
		t.Errorf("served    %v\ndescribed %v", needsToken, described)
	}
}

func members(t reflect.Type) (names []string) {
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Anonymous || field.Tag.Get("json") == ",embed" {
			names = append(names, members(field.Type)...)
		} else if field.IsExported() && name != "-" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func TestOpenAPIListsTheMembers(t *testing.T) {
	schemas := readOpenAPI(t).Components.Schemas
	for name, value := range map[string]any{
		"Request": request{}, "Answer": gate.Answer{}, "Result": daemonapi.Result[gate.Answer]{}, "Outcome": gate.Outcome{},
		"WaitingCall": waitingCall{}, "Entry": daemonapi.Entry{}, "Self": remote.Self{}, "Health": health{}, "Error": serve.Error{},
		"Screening": daemonapi.Screening[request]{}, "Proof": daemonapi.Proof{},
	} {
		sent, described := members(reflect.TypeOf(value)), slices.Sorted(maps.Keys(schemas[name].Properties))
		if !slices.Equal(sent, described) {
			t.Errorf("%s has %v, but spec/openapi.yaml gives %v", name, sent, described)
		}
	}
}

func FuzzBatch(f *testing.F) {
	for _, seed := range []string{`[{"tool":"a"}]`, ` [ 1 , {"a":1,"a":2} ] `, `[]`, `[1,]`, `[1]]`, `[1] x`,
		`{}`, `[{"tool":"\ud800","floor":"R2_WRITE"}]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var want []jsontext.Value
		wantErr := json.Unmarshal(body, &want, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		valid := wantErr == nil && len(want) > 0 && len(want) <= daemonapi.MaxBatch
		texts, err := splitBatch(body)
		if valid != (err == nil) || valid && !reflect.DeepEqual(texts, want) {
			t.Fatalf("got %q, %v; want %q", texts, err, want)
		}
		for _, text := range texts {
			var r request
			if decode(text, &r) == nil && (r.Sender != "" || r.Dir != "" || r.Prompt) {
				t.Fatalf("%s set what only the token may", text)
			}
		}
	})
}
