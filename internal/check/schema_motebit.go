package check

import (
	"math"
	"strings"
	"sync"

	"github.com/chit/chit/internal/canon"
)

// A Schema names a set of Motebit's rules: a Type, or the type of a credential for its subject.
type Schema string

// motebitSchemas has what Motebit's published schemas and registries add to the shapes that verifying needs.
// A nil rule stands for a member that the kind's own check has seen to.
var motebitSchemas = sync.OnceValue(func() map[Schema]rule {
	origin := oneOf("user-tap", "ai-loop", "scheduled", "agent-to-agent")
	schemas := map[Schema]rule{
		Schema(TypeReceipt):           receiptSchema(origin),
		Schema(TypeToolInvocation):    open(members{"invocation_origin?": origin}),
		Schema(TypeRetentionManifest): retentionSchema(),
		Schema(TypeContentArtifact): open(members{"artifact_type": oneOf(
			"audit-trail", "conversation-list", "conversation-messages", "device-list", "execution-ledger", "goal-list", "goal-result",
			"gradient-history", "memory-export", "plan-detail", "plan-list", "settlement-summary", "state-snapshot", "sync-pull",
		)}),
	}
	addDelegationSchemas(schemas)
	addSubjectSchemas(schemas)
	return schemas
})

// with adds members that need no rule of their own.
func (m members) with(names string) members {
	for name := range strings.FieldsSeq(names) {
		m[name] = nil
	}
	return m
}

func receiptSchema(origin rule) rule {
	text := form(Text)
	return closed(members{
		"device_id": form(Name), "public_key?": text, "relay_task_id?": text, "delegated_scope?": text, "source_projection?": text,
		"delegation_receipts?": form(List), "source_digest?": closed(members{"algorithm": text, "value": text}),
		"invocation_origin?": origin,
	}.with("task_id motebit_id submitted_at completed_at status result tools_used memories_formed prompt_hash result_hash suite signature"))
}

func addDelegationSchemas(schemas map[Schema]rule) {
	const common = "delegator_id delegator_public_key delegate_id delegate_public_key issued_at expires_at suite signature "
	count := form(Count)
	schemas[Schema(TypeDelegationToken)] = closed(members{"scope": form(Name), "not_before?": form(Instant)}.with(common + "grant_id?"))
	schemas[Schema(TypeStandingDelegation)] = closed(members{
		"scope": form(Name),
		"subject_binding?": closed(members{
			"schema": oneOf("motebit.subject-binding.v1"), "artifact_schema": form(Name),
			"digest_method": oneOf("jcs-sha256-hex"), "digest": form(Digest),
		}),
		"spend_ceiling?": closed(members{
			"schema": oneOf("motebit.spend-ceiling.v1"), "window_ms?": numberIn("more than zero", 1, canon.MaxInt),
			"cumulative_limit_micro?": count, "per_counterparty_limit_micro?": count, "max_action_count?": count, "lifetime_limit_micro?": count,
		}).needs("window_ms", "cumulative_limit_micro", "per_counterparty_limit_micro", "max_action_count"),
	}.with(common + "grant_id subject cadence_ms not_before max_token_ttl_ms"))
}

func retentionSchema() rule {
	shape := byKind(map[string]rule{
		"mutable_pruning": closed(members{
			"kind": nil, "max_retention_days_by_sensitivity": valuesOf(numberIn("a number of days, or be left out", 0, math.MaxFloat64)),
		}),
		"append_only_horizon": closed(members{}.with("kind horizon_advance_period_days witness_required")),
		"consolidation_flush": closed(members{}.with("kind flush_to has_min_floor_resolver")),
	})
	return closed(members{
		"stores":       listOf(closed(members{"shape": shape}.with("store_id store_name"))),
		"honest_gaps?": listOf(form(Name)), "pre_classification_default_sensitivity?": form(Name),
	}.with("spec operator_id issued_at suite signature"))
}

func addSubjectSchemas(schemas map[Schema]rule) {
	id, count := form(Name), form(Count)
	number, rate := numberIn("a number", -math.MaxFloat64, math.MaxFloat64), numberIn("a number from 0 to 1", 0, 1)
	subject := func(m members) rule { return open(members{"credentialSubject": closed(m)}) }
	schemas["AgentTrustCredential"] = subject(members{
		"id": id, "trust_level": id, "interaction_count": count, "successful_tasks": count, "failed_tasks": count,
		"first_seen_at": number, "last_seen_at": number,
		"hardware_attestation?": closed(members{
			"platform":      oneOf("secure_enclave", "tpm", "play_integrity", "android_keystore", "device_check", "webauthn", "software"),
			"key_exported?": form(Bool), "attestation_receipt?": form(Text),
		}),
	})
	schemas["AgentReputationCredential"] = subject(members{
		"id": id, "success_rate": rate, "avg_latency_ms": numberIn("a number, zero or more", 0, math.MaxFloat64), "task_count": count,
		"trust_score": number, "availability": rate, "sample_size": count, "measured_at": number,
	})
	schemas["AgentGradientCredential"] = subject(members{
		"id": id, "gradient": number, "knowledge_density": number, "knowledge_quality": number, "graph_connectivity": number,
		"temporal_stability": number, "retrieval_quality": number, "interaction_efficiency": number, "tool_efficiency": number,
		"curiosity_pressure": number, "measured_at": number,
	})
}
