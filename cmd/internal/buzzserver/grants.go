package buzzserver

import (
	"cmp"
	"encoding/hex"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/chit/chit/buzz"
	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/oracle"
)

// maxStore bounds the signatures that one request can make the server check.
const maxStore = 1000

// draftGrant reads the terms of a grant that is yet to be signed.
func (s *Server) draftGrant(request canon.Doc) (*buzz.Grant, error) {
	terms := request
	if request.Has("request") {
		terms = request.Get("request").Doc().Get("grant").Doc()
	} else if request.Has("input") {
		terms = request.Get("input").Doc()
	}
	now := s.now()
	ttl, err := optionalCount(terms, "ttlSeconds")
	switch {
	case err != nil:
		return nil, invalidGrant(buzz.FieldError{Field: "ttlSeconds", Message: "must be a whole number above zero"})
	case ttl > 0 && terms.Has("expiresAt"):
		return nil, invalidGrant(buzz.FieldError{Field: "ttlSeconds", Message: "cannot be given with expiresAt"})
	case ttl > 0:
		terms = terms.With("expiresAt", strconv.AppendInt(nil, now.Unix()+ttl, 10))
	}
	g, wrong := buzz.ParseGrant(terms.AppendWithout(nil, "ttlSeconds"))
	if g == nil {
		return nil, invalidGrant(wrong...)
	}
	if err := g.Live(now); err != nil {
		return nil, invalidGrant(buzz.FieldError{Field: "expiresAt", Message: err.Error()})
	}
	if g.Agent == g.Account {
		return nil, invalidGrant(buzz.FieldError{Field: "agentAddress", Message: "must differ from accountAddress"})
	}
	return g, nil
}

func invalidGrant(wrong ...buzz.FieldError) error {
	return &refusal{http.StatusBadRequest, object{"error": "invalid-grant", "message": "the grant's terms are not valid", "errors": wrong}}
}

func (s *Server) connectRequest(request canon.Doc) (any, error) {
	g, err := s.draftGrant(request)
	return object{"kind": "oracle-connect-request", "version": version, "grant": g}, err
}

func (s *Server) connectAssemble(request canon.Doc) (any, error) {
	g, err := s.draftGrant(request)
	if err != nil {
		return nil, err
	}
	text := g.Canonical()
	return object{
		"kind": "oracle-unsigned-grant", "unsigned": true, "render": g.Describe(),
		"payload": object{"version": version, "grantId": g.ID(), "grant": g, "canonical": text},
		"signing": object{
			"scheme": "oracle-grant-canonical-json-utf8-v1", "message": text,
			"bytesHex": "0x" + hex.EncodeToString([]byte(text)), "byteLength": len(text), "sha256": g.ID(),
		},
	}, nil
}

// The statuses that outrank others when a store holds one grant twice.
const (
	active  = "active"
	revoked = "revoked"
)

// A grantStatus is the status of one of the caller's records.
type grantStatus struct {
	ID     string      `json:"id"`
	Status string      `json:"status"`
	Grant  *buzz.Grant `json:"grant"`
}

// grantStatuses checks the caller's records, by id. One that is no grant has no id, and is left out.
func (s *Server) grantStatuses(request canon.Doc) (map[string]grantStatus, error) {
	store := request.Get("store")
	listed := request.Get("opts").Doc().Get("revoked")
	if store.Kind() != '[' || !listed.Missing() && listed.Kind() != '[' {
		return nil, serve.BadRequest("store must be an array of grants or records, and opts.revoked an array")
	}
	if opts := request.Get("opts"); !opts.Missing() && opts.Kind() != '{' {
		return nil, serve.BadRequest("opts must be an object")
	}
	revokedNames := map[string]bool{}
	for _, name := range listed.Items() {
		revokedNames[strings.ToLower(strings.TrimSpace(cmp.Or(name.Text(), string(name))))] = true
	}
	all := map[string]grantStatus{}
	for i, item := range store.Items() {
		if i == maxStore {
			return nil, serve.BadRequest("store may hold at most %d records", maxStore)
		}
		record := item.Doc()
		g, _ := buzz.ParseGrant(oracle.GrantOf(record))
		if g == nil {
			continue
		}
		switch id := g.ID(); {
		case oracle.MarkedRevoked(record) || revokedNames[id] || revokedNames[strings.ToLower(g.RevocationKey)] ||
			s.log.isRevoked(g.Account, id) || s.log.isRevoked(g.Account, g.RevocationKey):
			all[id] = grantStatus{id, revoked, g}
		case all[id].Status != revoked && all[id].Status != active:
			all[id] = grantStatus{id, s.status(record, g), g}
		}
	}
	return all, nil
}

func (s *Server) status(record canon.Doc, g *buzz.Grant) string {
	if g.ExpiresAt <= s.now().Unix() {
		return "expired"
	}
	if record.Get("ownerSignature").Missing() {
		return "unsigned"
	}
	switch r := s.verifyAs(check.TypeOracleSignedGrant.Check, record, check.Options{}); {
	case r.Status != check.Verified:
		return "invalid"
	case !slices.Contains(s.owners, g.Account):
		return "untrusted"
	}
	return active
}

func (s *Server) grantsActive(request canon.Doc) (any, error) {
	opts := request.Get("opts").Doc()
	agent, agentErr := optionalText(opts, "agentAddress")
	account, accountErr := optionalText(opts, "accountAddress")
	chain, chainErr := optionalCount(opts, "chainId")
	all, err := s.grantStatuses(request)
	if err := cmp.Or(err, agentErr, accountErr, chainErr); err != nil {
		return nil, err
	}
	fits := func(wanted, address string) bool { return wanted == "" || strings.EqualFold(wanted, address) }
	grants := []grantStatus{}
	for _, id := range slices.Sorted(maps.Keys(all)) {
		if g := all[id].Grant; all[id].Status == active && fits(agent, g.Agent) && fits(account, g.Account) &&
			(chain == 0 || chain == g.ChainID) {
			grants = append(grants, all[id])
		}
	}
	return object{"ok": true, "count": len(grants), "grants": grants}, nil
}

func (s *Server) grantsGet(request canon.Doc) (any, error) {
	all, err := s.grantStatuses(request)
	if err != nil {
		return nil, err
	}
	found, ok := all[strings.ToLower(strings.TrimSpace(request.Text("id")))]
	if !ok {
		return nil, serve.Errorf(http.StatusNotFound, "grant-not-found", "no well-formed grant in store has that id")
	}
	return found, nil
}
