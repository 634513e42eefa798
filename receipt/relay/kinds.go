package relay

import "github.com/chit/chit/internal/check"

// The kinds of artifact that this package verifies. No document has the members of two.
func init() {
	check.Register([]check.Kind{
		{
			Type: "computer-session-receipt", Summary: "a session in which an agent drove a computer",
			Members: []string{"embodiment_mode", "actions_hash"}, Check: computerSession.check, Reads: check.OptSubject,
		},
		{
			Type: "consolidation-receipt", Summary: "one cycle of an agent tidying its memory",
			Members: []string{"cycle_id", "phases_run"}, Check: consolidation.check,
		},
		{
			Type: "consolidation-mutation-manifest", Summary: "the memories that such a cycle changed",
			Members: []string{"cycle_id", "mutations"}, Check: mutationManifest.check, Reads: check.OptSubject,
		},
		{
			Type: "collaborative-receipt", Summary: "the receipts of agents who shared one plan",
			Members: []string{"participant_receipts", "initiator_signature"}, Check: collaboration.check,
		},
		{
			Type: "bond-commitment", Summary: "an agent's pledge of funds at its own address",
			Members: []string{"bond_id", "bonded_address"}, Check: bond.check,
		},
		{
			Type: "cost-attestation", Summary: "what one task cost",
			Members: []string{"attestation_id", "cost_nanos"}, Check: costAttestation.check, Reads: check.OptSubject,
		},
		{
			Type: "invoice", Summary: "a bill for a period's tasks",
			Members: []string{"invoice_id", "line_items"}, Check: invoice.check, Reads: check.OptSubject,
		},
		{
			Type: "settlement-record", Summary: "a relay's record of paying an agent",
			Members: []string{"settlement_id", "amount_settled"}, Check: settlement.check,
		},
		{
			Type: "federation-settlement", Summary: "a relay's record of paying across a federation",
			Members: []string{"settlement_id", "upstream_relay_id"}, Check: federationSettlement.check,
		},
		{
			Type: "balance-waiver", Summary: "an agent giving up its balance at a relay",
			Members: []string{"waived_amount"}, Check: waiver.check,
		},
		{
			Type: "withdrawal-receipt", Summary: "a relay's record of paying out a balance",
			Members: []string{"withdrawal_id", "relay_signature"}, Check: checkWithdrawal,
		},
		{
			Type: "dispute-request", Summary: "the opening of a dispute",
			Members: []string{"dispute_id", "filed_by", "respondent"}, Check: disputeRequest.check,
		},
		{
			Type: "dispute-evidence", Summary: "evidence that a party submitted to a dispute",
			Members: []string{"dispute_id", "evidence_data"}, Check: disputeEvidence.check,
		},
		{
			Type: "dispute-appeal", Summary: "an appeal against a dispute's resolution",
			Members: []string{"dispute_id", "appealed_by"}, Check: appeal.check,
		},
		{
			Type: "adjudicator-vote", Summary: "one peer's vote in a dispute",
			Members: []string{"dispute_id", "vote"}, Check: vote.check,
		},
		{
			Type: "dispute-resolution", Summary: "the outcome of a dispute, with its votes",
			Members: []string{"dispute_id", "adjudicator_votes"}, Check: resolution.check,
		},
		{
			Type: "witness-omission-dispute", Summary: "a peer's complaint that a horizon certificate left it out",
			Members: []string{"dispute_id", "cert_signature"}, Check: omission.check, Reads: check.OptSubject,
		},
		{
			Type: "migration-request", Summary: "an agent asking to leave a relay",
			Members: []string{"motebit_id", "requested_at", "signature"}, Match: isMigrationRequest, Check: migrationRequest.check,
		},
		{
			Type: "migration-token", Summary: "a relay's authorisation for an agent to move",
			Members: []string{"token_id", "source_relay_id"}, Check: migrationToken.check,
		},
		{
			Type: "departure-attestation", Summary: "a relay's account of a departing agent",
			Members: []string{"source_relay_id", "balance_at_departure"}, Check: departure.check,
		},
		{
			Type: "credential-bundle", Summary: "the credentials that an agent takes with it",
			Members: []string{"bundle_hash", "credentials"}, Check: credentialBundle.check,
		},
		{
			Type: "migration-presentation", Summary: "all that an agent shows its new relay",
			Members: []string{"migration_token", "departure_attestation"}, Check: checkPresentation,
		},
		{
			Type: "relay-metadata", Summary: "a relay's id, key and address",
			Members: []string{"relay_id", "endpoint_url"}, Check: metadata.check,
		},
		{
			Type: "agent-revocation-record", Summary: "a relay delisting an agent, or listing it again",
			Members: []string{"relay_id", "revoked", "effective_at"}, Check: revocationRecord.check,
		},
		{
			Type: "agent-revocation-feed", Summary: "all of a relay's records of delisting",
			Members: []string{"relay_id", "generated_at", "records"}, Check: revocationFeed.check,
		},
		{
			Type: "revocation-anchor-proof", Summary: "a relay's signature on a change of key",
			Members: []string{"revoked_public_key", "relay_public_key"}, Check: revocationAnchor.check, Reads: check.OptContent,
		},
		{
			Type: "credential-anchor-proof", Summary: "a credential's place in a batch that a relay signed",
			Members: []string{"credential_hash", "batch_signature"}, Check: credentialAnchor.check, Reads: check.OptSubject,
		},
		{
			Type: typeAgentAnchor, Summary: "a settlement's place in such a batch",
			Members: []string{"settlement_hash", "batch_signature"}, Check: settlementAnchor.check, Reads: check.OptSubject,
		},
		{
			Type: typeFederationAnchor, Summary: "the same, for a federation's settlement", OnRequest: true,
			Members: []string{"settlement_hash", "batch_signature"}, Check: settlementAnchor.check, Reads: check.OptSubject,
		},
	})
}
