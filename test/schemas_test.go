package test

import (
	"crypto"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chit/chit"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
	"github.com/chit/chit/receipt"
)

// schemas holds Motebit's own, as they are needed.
type schemas map[string]*jsonschema.Resolved

func (s schemas) load(t *testing.T, name string) *jsonschema.Resolved {
	if s[name] != nil {
		return s[name]
	}
	// Motebit has no schema for these two, so they are held to a receipt's rules for the members that they share.
	shared := name == "tool-invocation" || name == "approval-decision"
	file := name
	if shared {
		file = "execution-receipt"
	}
	var schema jsonschema.Schema
	must.Do(t, json.Unmarshal(vectors.Read(t, vectors.Outside(t, "motebit/upstream/schemas/"+file+"-v1.json")), &schema))
	if shared {
		schema.Required, schema.AdditionalProperties = nil, nil
	}
	s[name] = must.Get(schema.Resolve(nil))
	return s[name]
}

func (s schemas) check(t *testing.T, name string, signed []byte) {
	t.Helper()
	var value map[string]any
	must.Do(t, json.Unmarshal(signed, &value))
	var instance any = value
	if name == "credential" {
		kind := regexp.MustCompile(`^Agent(Trust|Reputation|Gradient)Credential$`).FindStringSubmatch(value["type"].([]any)[1].(string))
		if kind == nil {
			return
		}
		name, instance = strings.ToLower(kind[1])+"-credential-subject", value["credentialSubject"]
	}
	if err := s.load(t, name).Validate(instance); err != nil {
		t.Errorf("%s: %v\n%s", name, err, signed)
	}
}

// variants gives a JSON value with each part of it in turn left out, replaced by an odd value, or given another member.
func variants(value any) []any {
	out := []any{nil, "", "cron", -1, 0, 1.5, true, []any{}, []any{""}, map[string]any{}}
	switch v := value.(type) {
	case map[string]any:
		with := func(edit func(map[string]any)) {
			changed := maps.Clone(v)
			edit(changed)
			out = append(out, changed)
		}
		with(func(m map[string]any) { m["x_extra"] = 1 })
		for name, member := range v {
			with(func(m map[string]any) { delete(m, name) })
			for _, other := range variants(member) {
				with(func(m map[string]any) { m[name] = other })
			}
		}
	case []any:
		for i := range v {
			for _, other := range variants(v[i]) {
				out = append(out, slices.Replace(slices.Clone(v), i, i+1, other))
			}
		}
	}
	return out
}

type draftable[T any] interface {
	*T
	ReadDraft([]byte) error
	Sign(crypto.Signer) ([]byte, error)
}

type signFunc func(crypto.Signer, string, []byte) ([]byte, error)

func signDraft[T any, P draftable[T]](key crypto.Signer, _ string, text []byte) ([]byte, error) {
	value := P(new(T))
	if err := value.ReadDraft(text); err != nil {
		return nil, err
	}
	return value.Sign(key)
}

func signToken(key crypto.Signer, _ string, text []byte) ([]byte, error) {
	var token governance.Token
	if err := token.ReadDraft(text, nil); err != nil {
		return nil, err
	}
	return token.Sign(key)
}

// A signing is a draft with every member, for a command and the library call behind it.
type signing struct {
	command, schema string
	sign            signFunc
	draft           string
}

func signings(key chittest.Key) []signing {
	parties := `"delegate_id":"d","delegate_public_key":"` + key.PublicKey().String() + `","scope":"a"`
	nested := string(must.Get(new(receipt.Execution).Sign(key)))
	subject := func(kind, members string) signing {
		return signing{"credential", "credential", signDraft[identity.Credential], `{"type":"Agent` + kind +
			`Credential","credentialSubject":{"id":"s",` + members + `}}`}
	}
	return []signing{
		{"receipt", "execution-receipt", signDraft[receipt.Execution], `{"task_id":"t","device_id":"d","prompt":"p","result":"r",
			"status":"failed","tools_used":["a"],"memories_formed":1,"relay_task_id":"r","delegated_scope":"a","source_projection":"p",
			"source_digest":{"algorithm":"sha-256","value":"00"},"invocation_origin":"scheduled","delegation_receipts":[` + nested + `]}`},
		{"invocation", "tool-invocation", signDraft[receipt.Invocation], `{"task_id":"t","device_id":"d","tool_name":"t",
			"status":"denied","invocation_origin":"ai-loop"}`},
		{"approval", "approval-decision", signDraft[receipt.Approval], `{"device_id":"d","tool_name":"t","risk_level":1,"verdict":"denied"}`},
		{"grant", "standing-delegation", signDraft[governance.Grant], `{` + parties + `,"grant_id":"g","subject":"s","cadence_ms":1,
			"not_before":1,"max_token_ttl_ms":5,"subject_binding":{"schema":"motebit.subject-binding.v1","artifact_schema":"a",
			"digest_method":"jcs-sha256-hex","digest":"` + receipt.HashText("") + `"},"spend_ceiling":{"schema":"motebit.spend-ceiling.v1",
			"cumulative_limit_micro":1,"per_counterparty_limit_micro":1,"max_action_count":1,"lifetime_limit_micro":1,"window_ms":1}}`},
		{"delegation", "delegation-token", signToken, `{` + parties + `,"grant_id":"g","not_before":1}`},
		{"revocation", "delegation-revocation", signDraft[governance.Revocation], `{"grant_id":"g"}`},
		{"deletion", "deletion-certificate", receipt.SignDeletionDraft, `{"target_id":"t","sensitivity":"none",
			"reason":"delegated_request","delegation_receipt_id":"r"}`},
		{"deletion", "deletion-certificate", receipt.SignDeletionDraft, `{"kind":"consolidation_flush","target_id":"t",
			"sensitivity":"none","flushed_to":"memory_node","memory_node_id":"m"}`},
		{"deletion", "deletion-certificate", receipt.SignDeletionDraft, `{"store_id":"s","horizon_ts":1,"subject":{"kind":"operator"}}`},
		{"transparency", "signed-transparency-declaration", receipt.SignTransparency, `{"content":{"a":1}}`},
		{"retention", "retention-manifest", receipt.SignRetention, `{"honest_gaps":["g"],"pre_classification_default_sensitivity":"none",
			"stores":[{"store_id":"a","store_name":"A","shape":{"kind":"mutable_pruning","max_retention_days_by_sensitivity":{"none":1}}},
			{"store_id":"b","store_name":"B","shape":{"kind":"append_only_horizon","horizon_advance_period_days":1,"witness_required":true}},
			{"store_id":"c","store_name":"C","shape":{"kind":"consolidation_flush","flush_to":"expire","has_min_floor_resolver":true}}]}`},
		subject("Trust", `"trust_level":"t","interaction_count":1,"successful_tasks":1,"failed_tasks":0,"first_seen_at":1,"last_seen_at":2,
			"hardware_attestation":{"platform":"software","key_exported":true,"attestation_receipt":""}`),
		subject("Reputation", `"success_rate":1,"avg_latency_ms":1,"task_count":1,"trust_score":1,"availability":1,"sample_size":1,
			"measured_at":1`),
		subject("Gradient", `"gradient":1,"knowledge_density":1,"knowledge_quality":1,"graph_connectivity":1,"temporal_stability":1,
			"retrieval_quality":1,"interaction_efficiency":1,"tool_efficiency":1,"curiosity_pressure":1,"measured_at":1`),
	}
}

func TestWhateverTheLibrarySignsPassesMotebitsSchemas(t *testing.T) {
	key, known := chittest.NamedKey("signer"), schemas{}
	for _, s := range signings(key) {
		known.check(t, s.schema, must.Get(s.sign(key, key.ID(), []byte(s.draft))))
		var draft any
		must.Do(t, json.Unmarshal([]byte(s.draft), &draft))
		for _, variant := range variants(draft) {
			if signed, err := s.sign(key, key.ID(), must.Get(json.Marshal(variant))); err == nil {
				known.check(t, s.schema, signed)
			}
		}
	}
}

func TestWhateverTheCommandsAndTheGateSignPassesMotebitsSchemas(t *testing.T) {
	known, h := schemas{}, chittest.Init(t, chittest.Policy)
	example := regexp.MustCompile(`(?s)echo '(.*?)' \| chit sign`)
	for _, s := range signings(chittest.NamedKey("signer")) {
		known.check(t, s.schema, []byte(h.OK(s.draft, "sign", s.command)))
		if draft := example.FindStringSubmatch(h.OK("", "sign", s.command, "--help")); draft != nil {
			known.check(t, s.schema, []byte(h.OK(draft[1], "sign", s.command)))
		}
	}

	call := h.Decide(chittest.Call("search", `{}`))
	must.Get(h.Gate().Record(t.Context(), gate.Outcome{Index: call.Index}))
	h.OK("", "approve", h.Decide(chittest.Call("write", `{}`)).Approval, "--yes")
	grant := h.OK("", "grant", "issue", "--scope", "pay", "--window-micro", "5", "--max-count", "2")
	h.OK("", "grant", "revoke", chittest.ParseJSON([]byte(grant)).Text("grant_id"))
	h.OK("", "erase", "2", "--yes")
	schemaOf := map[string]string{
		"tool-invocation": "tool-invocation", "approval-decision": "approval-decision", "standing-delegation": "standing-delegation",
		"delegation-revocation": "delegation-revocation", "deletion-certificate": "deletion-certificate",
	}
	missing := maps.Clone(schemaOf)
	for line := range strings.Lines(string(must.Read(t, h.Path("log", "entries-000000000000.jsonl")))) {
		for _, member := range chittest.ParseJSON([]byte(line)).Get("data").Doc().Members() {
			if r, _ := chit.Verify(member, chit.Options{}); schemaOf[r.Type] != "" {
				known.check(t, schemaOf[r.Type], member)
				delete(missing, r.Type)
			}
		}
	}
	if len(missing) > 0 {
		t.Errorf("the log holds no %v", missing)
	}
}

// An earlier release signed all of these.
func TestWhatASchemaRefusesIsNotSignedButStillVerifies(t *testing.T) {
	key := chittest.NamedKey("signer")
	task := must.Get(new(receipt.Execution).Sign(key))
	grant := must.Get((&governance.Grant{Parties: governance.Parties{DelegateKey: key.PublicKey()}, Scope: "a"}).Sign(key))
	for _, edited := range [][]byte{
		chittest.WithMember(task, "x_ticket", "7"), chittest.WithMember(task, "invocation_origin", `"cron"`),
		chittest.WithMember(grant, "scope", `""`), chittest.WithMember(grant, "subject_binding", `{"digest":"00"}`),
	} {
		signed := key.SignJSON(chittest.ParseJSON(edited).AppendWithout(nil, "signature"))
		r := chittest.ExpectVerdict(t, "verified", signed, chit.Options{})
		if !slices.ContainsFunc(r.Facts, func(f chit.Fact) bool { return strings.Contains(f.Text, "Motebit's schema refuses it") }) {
			t.Errorf("no note on %s", signed)
		}
		if r.Type == "receipt" {
			_, err := (&receipt.Execution{Delegations: []json.RawMessage{signed}}).Sign(key)
			must.Fail(t, err, "Motebit's schema would refuse it")
		}
	}
	_, err := receipt.SignContent(key, receipt.Content{Type: "my-export", Body: strings.NewReader("")})
	must.Fail(t, err, "artifact_type must be one of audit-trail")
}

func TestAnyIntegerThatJavaScriptKeepsIsSigned(t *testing.T) {
	for number, exact := range map[string]bool{"9007199254740992": true, "-9007199254740994": true, "9007199254740993": false} {
		if _, err := receipt.HashValue(json.RawMessage(number)); (err == nil) != exact {
			t.Errorf("%s: %v", number, err)
		}
	}
}

func TestAnIdentityFileHoldsOneSignatureMark(t *testing.T) {
	const reason = "see <!-- motebit:sig:x --> here"
	owner := chittest.NewIdentity(t)
	owner.Rotate(reason)
	text := owner.Text()
	if strings.Count(string(text), "<!-- motebit:sig:") != 1 || *must.Get(identity.Parse(text)).Succession[0].Reason != reason {
		t.Errorf("%s", text)
	}
}
