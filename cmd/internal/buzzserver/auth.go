package buzzserver

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/chit/chit/buzz"
	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/oracle"
)

// optionalText reads a member that, if it is there, must be a string. A demand
// of another type must not be taken for no demand.
func optionalText(doc canon.Doc, name string) (string, error) {
	if v := doc.Get(name); !v.Missing() && v.Kind() != '"' {
		return "", serve.BadRequest("%s must be a string", name)
	}
	return doc.Text(name), nil
}

// optionalCount is optionalText for a whole number above zero, which may be in quotes.
func optionalCount(doc canon.Doc, name string) (int64, error) {
	v := doc.Get(name)
	if v.Missing() {
		return 0, nil
	}
	n, err := strconv.ParseInt(cmp.Or(v.Text(), string(v)), 10, 64)
	if err != nil || n < 1 || n > canon.MaxInt {
		return 0, serve.BadRequest("%s must be a whole number above zero", name)
	}
	return n, nil
}

// reason writes a problem's code as Oracle does.
func reason(p check.Problem) string { return strings.ReplaceAll(p.Code, "_", "-") }

func (s *Server) authPreimage(request canon.Doc) (any, error) {
	const code = "invalid-auth-preimage"
	agent, err := oracle.ParseAddress(request.Text("agentAddress"))
	if err != nil {
		return nil, badRequest(code, "agentAddress is %v", err)
	}
	conditions, err := optionalText(request, "conditions")
	if err != nil {
		return nil, err
	}
	r, err := buzz.ParseMessage(oracle.CapabilityPrefix + oracle.Lower(agent) + ":" + conditions)
	if err == nil {
		err = r.Bounded(s.now())
	}
	if err != nil {
		return nil, badRequest(code, "%v", err)
	}
	return object{
		"ok": true, "domain": oracle.CapabilityPrefix, "agentAddress": agent.String(), "conditions": r.Conditions, "preimage": r.Message(),
		"note": "have the owner's wallet sign the preimage with personal_sign; this server signs nothing",
	}, nil
}

func (s *Server) authVerify(request canon.Doc) (any, error) {
	names := []string{"capability", "tag", "auth"}
	names = slices.DeleteFunc(names, func(name string) bool { return request.Get(name).Missing() })
	if len(names) != 1 {
		return nil, badRequest("invalid-capability", "give one capability, as the member capability")
	}
	action, actionErr := optionalText(request, "action")
	chain, chainErr := optionalCount(request, "chainId")
	if err := cmp.Or(actionErr, chainErr); err != nil {
		return nil, err
	}
	r := s.verifyAs(check.TypeCapability.Check, request.Get(names[0]).Doc(),
		check.Options{Agent: request.Text("agentAddress"), Chain: uint64(chain), Action: action, Owners: s.owners})
	id := r.CapabilityID
	problems := slices.Concat(r.Errors, r.Unproven)
	if s.log.isRevoked(strings.ToLower(r.Signer), id) {
		problems = append(problems, check.Problem{Code: "revoked", Message: "its owner has revoked it on this server"})
	}
	if r.ScopeUnchecked {
		problems = append(problems, check.Problem{
			Code: "scope_not_named", Message: "it is limited to certain chains or actions, so give chainId and action",
		})
	}
	if len(problems) > 0 {
		why := reason(problems[0])
		return object{
			"ok": true, "valid": false, "reason": why, "message": problems[0].Message,
			"result": object{"ok": false, "reason": why},
		}, nil
	}
	return object{"ok": true, "valid": true, "result": object{"ok": true, "owner": r.Signer, "id": id}}, nil
}
