package verifycli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chit/chit"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/split"
)

// Flags are what the commands that judge evidence share.
type Flags struct {
	options       chit.Options
	at            ui.Time
	json, list    bool
	allowUnproven bool
	skew          int

	identities, revocations, subjects             []string
	grant, checkpoint, roots, secret, application string
	ageIdentity                                   string
}

// AddTrust adds the flags that apply to any artifact, logs included.
func (f *Flags) AddTrust(cmd *cobra.Command) {
	set, o := cmd.Flags(), &f.options
	set.SortFlags = false
	set.BoolVar(&f.json, "json", false, "print one line of JSON for each artifact")
	set.StringArrayVar(&o.Keys, "key", nil,
		"a trusted `[ID=]KEY`, as hex, did:key, or a PEM or JWKS file; the signer must be among them (repeats)")
	set.StringVar(&o.Signer, "signer", "", "the `ID` that must have signed; for a log, its owner")
	set.StringArrayVar(&f.identities, "identity", nil, "the signer's identity `FILE`, for keys that have changed (repeats)")
	set.StringArrayVar(&o.Guardians, "guardian", nil, "a guardian's `KEY`, to accept its recoveries (repeats)")
	set.Var(&f.at, "at", "the time of checking: RFC 3339, a date or Unix milliseconds (default now)")
	set.BoolVar(&f.allowUnproven, "allow-unproven", false, "exit 0 for unproven too")
	set.StringVar(&o.Head, "head", "", "the `HASH` at which a chain must end")
	set.StringVar(&f.checkpoint, "checkpoint", "", "an earlier checkpoint `FILE` that a log must extend")
	set.StringArrayVar(&o.Witnesses, "witness", nil, "a witness's `KEY` that must have cosigned a log (repeats)")
	set.IntVar(&o.Quorum, "quorum", 0, "require only `N` of the witnesses")
	set.DurationVar(&o.WitnessAge, "witness-age", 0,
		"count only cosignatures made within `DURATION` of the time of checking (without it, over 24h is unproven)")
	set.StringVar(&o.Fleet, "fleet", "", "the `KEY` of a fleet log that must hold a log's checkpoint")
	set.StringVar(&f.ageIdentity, "age-identity", "", "the auditor's age key `FILE`, to check the payloads that a bundle discloses")
	refuseRepeats(set)
}

// addKinds adds the flags that only some kinds read.
func (f *Flags) addKinds(cmd *cobra.Command) {
	set, o := cmd.Flags(), &f.options
	set.BoolVar(&f.list, "list", false, "print one line for each artifact, saying what it states")
	cmd.MarkFlagsMutuallyExclusive("list", "json")
	cmd.SetUsageFunc(groupedUsage)
	set.StringVar(&o.Expect, "expect", "", "the `TYPE` that each artifact must have")
	set.BoolVar(&o.Strict, "strict", false, "a result_hash that does not match is invalid")
	set.StringVar(&o.Verdict, "expect-verdict", "", "the `VERDICT` that an approval must hold: approved or denied")
	set.StringVar(&f.grant, "grant", "", "the grant `FILE` that a token names")
	set.StringArrayVar(&f.revocations, "revocation", nil, "a `FILE` of revocations (repeats)")
	set.StringArrayVar(&f.subjects, "subject", nil, "a `FILE` with what an artifact cites, or a grant is bound to (repeats)")
	set.StringVar(&o.Audience, "audience", "", "the `AUD` that an auth token must be for")
	set.StringVar(&o.Content, "content", "", "the `FILE` that a content manifest covers")
	set.StringVar(&o.Mode, "mode", "", "a deletion certificate's deployment `MODE`: sovereign, mediated or enterprise")
	set.StringVar(&f.roots, "roots", "", "a PEM `FILE` of hardware attestation roots")
	set.IntVar(&f.skew, "clock-skew", 60, "leeway in `SECONDS` for a credential's dates")
	set.StringVar(&o.BundleID, "bundle-id", "", "the App Attest bundle `ID` (default com.motebit.mobile)")
	set.StringVar(&o.RPID, "rp-id", "", "the WebAuthn relying party's `ID` (default motebit.com)")
	set.StringVar(&f.application, "android-attestation-application-id", "", "a `FILE` with the raw bytes of that id")
	set.StringVar(&o.Agent, "agent", "", "the `ADDR` that a capability must be for")
	set.Uint64Var(&o.Chain, "chain", 0, "the chain id `N` that it must cover")
	set.StringVar(&o.Action, "action", "", "the action `NAME` that it must cover")
	set.StringArrayVar(&o.Owners, "owner", nil, "an `ADDR` that may have issued it (repeats)")
	set.StringVar(&o.Stream, "stream", "", "check only the stream `NAME` of an Oracle log")
	set.StringVar(&f.secret, "secret-file", "", "a `FILE` with the MAC key of Oracle's guards")
	set.StringVar(&o.BlockHash, "block-hash", "", "the `HASH` of a block that you trust, for a settlement proof")
	refuseRepeats(set)
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		switch name { // motebit-verify's names
		case "expected-type":
			return "expect"
		case "producer-key":
			return "key"
		}
		return pflag.NormalizedName(name)
	})
}

// Options reads the files that the flags name.
func (f *Flags) Options(cmd *cobra.Command) (chit.Options, error) {
	o := f.options
	o.At, o.ClockSkew = f.at.Time, time.Duration(f.skew)*time.Second
	var err error
	// An unset shell variable must not quietly drop a check.
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" {
			err = fmt.Errorf("--%s is empty; give it a value or leave it out", flag.Name)
		} else if isNoDemand(flag) {
			err = fmt.Errorf("--%s is zero, which would demand nothing; give it a value or leave it out", flag.Name)
		}
	})
	read := func(flag, path string, readFile func(string) ([]byte, error)) (data []byte) {
		if err == nil && cmd.Flags().Changed(flag) {
			data, err = readFile(path)
			if err != nil {
				err = fmt.Errorf("--%s: %w", flag, err)
			}
		}
		return data
	}
	for _, path := range f.identities {
		o.Identities = append(o.Identities, read("identity", path, split.ReadFile))
	}
	for _, path := range f.revocations {
		o.Revocations = append(o.Revocations, read("revocation", path, split.ReadFile))
	}
	o.Grant = read("grant", f.grant, split.ReadFile)
	for _, path := range f.subjects {
		o.Subject = append(append(o.Subject, read("subject", path, readSubject)...), '\n')
	}
	if err == nil {
		o.Keys, err = ExpandKeys(o.Keys)
	}
	o.Checkpoint = read("checkpoint", f.checkpoint, split.ReadFile)
	o.AgeIdentity = read("age-identity", f.ageIdentity, split.ReadFile)
	o.Roots = read("roots", f.roots, split.ReadFile)
	o.Secret = read("secret-file", f.secret, split.ReadFile)
	o.ApplicationID = read("android-attestation-application-id", f.application, os.ReadFile)
	return o, err
}
