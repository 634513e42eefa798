package buzzserver

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/chit/chit"
	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/oracle"
)

const (
	defaultPage = 100
	maxPage     = 500
	badEntry    = "invalid-audit"
)

// publicActions are all that clients may record. None says that anything was signed or sent.
var publicActions = []string{
	"auth.grant", "auth.verify.ok", "auth.verify.fail", "connect.assemble", "connect.bound", revokeAction, "grant.active", "buzz.ping",
}

func onlyOurStream(request canon.Doc) error {
	if v := request.Get("stream"); !v.Missing() && !v.Is(Stream) {
		return serve.Errorf(http.StatusForbidden, "audit-stream-forbidden", "this server keeps one stream, %s", Stream)
	}
	return nil
}

func (s *Server) auditAppend(request canon.Doc) (any, error) {
	actor, actorErr := optionalText(request, "actor")
	objectID, objectErr := optionalText(request, "objectId")
	if err := cmp.Or(onlyOurStream(request), actorErr, objectErr); err != nil {
		return nil, err
	}
	entry := &oracle.LogEntry{Stream: Stream, Action: request.Text("action"), Detail: request.Get("detail")}
	if !slices.Contains(publicActions, entry.Action) {
		return nil, serve.Errorf(http.StatusForbidden, "audit-action-forbidden",
			"action must be one of %s", strings.Join(publicActions, ", "))
	}
	if !request.Get("objectId").Missing() {
		entry.ObjectID = &objectID
	}
	if !request.Get("actor").Missing() {
		address, err := oracle.ParseAddress(actor)
		if err != nil {
			return nil, badRequest(badEntry, "actor is %v; leave it out to write as nobody", err)
		}
		entry.Actor = new(oracle.Lower(address))
	}
	switch {
	case len(objectID)+len(entry.Detail) > maxEntry:
		return nil, serve.Errorf(http.StatusRequestEntityTooLarge, "payload-too-large",
			"objectId and detail may hold at most %d bytes", maxEntry)
	case entry.Ambiguous():
		return nil, badRequest(badEntry,
			"other values would give this entry's hash; make detail an object, and keep control characters out of objectId")
	case entry.Action == revokeAction && (entry.Actor == nil || objectID == ""):
		return nil, badRequest(badEntry, "a revocation needs the owner as actor, and what is revoked as objectId")
	}
	return object{"ok": true, "entry": entry}, s.log.append(entry, request.Text("actorSignature"))
}

func (s *Server) auditVerify(request canon.Doc) (any, error) {
	if err := onlyOurStream(request); err != nil {
		return nil, err
	}
	r, err := s.log.verify()
	if err != nil {
		return nil, err
	}
	reply := object{"ok": r.Status == chit.Verified, "count": 0}
	if r.Chain != nil {
		reply["count"] = r.Chain.Entries
	}
	if problems := slices.Concat(r.Errors, r.Unproven); len(problems) > 0 {
		reply["reason"], reply["seq"] = reason(check.Problem(problems[0])), r.Details["seq"]
	} else {
		reply["headHash"] = r.Chain.Head
	}
	return reply, nil
}

func (s *Server) auditEntries(request canon.Doc) (any, error) {
	from, fromErr := optionalCount(request, "fromSeq")
	limit, limitErr := optionalCount(request, "limit")
	if err := cmp.Or(onlyOurStream(request), fromErr, limitErr); err != nil {
		return nil, err
	}
	entries, err := s.log.read(max(from, 1), min(cmp.Or(limit, defaultPage), maxPage))
	return object{"ok": true, "count": len(entries), "entries": entries}, err
}
