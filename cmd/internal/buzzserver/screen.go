package buzzserver

import (
	"bytes"
	"maps"
	"net/http"
	"regexp"
	"sync"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
)

const leakCode = "secret-leak-blocked"

func holdsSecret(json []byte) bool {
	_, found := redact.JSON(json, redact.Credentials)
	return found
}

var (
	thirtyTwoBytes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(^|[^0-9a-f])[0-9a-f]{64}($|[^0-9a-f])`) })
	digestName     = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i:hash|hashes|digest|sha256|checksum|^ids?|_ids?|^revoked)$|Ids?$|IDs?$`)
	})
)

// holdsBareKey finds 32 bytes of hex that no name vouches for. A wallet's key
// has no other mark, so the general scanner must let it pass as a hash.
func holdsBareKey(name string, v canon.Value) bool {
	for _, item := range v.Items() {
		if holdsBareKey(name, item) {
			return true
		}
	}
	if v.Kind() == '{' {
		for member, value := range v.Doc().Members() {
			if holdsBareKey("", member) || holdsBareKey(member.Text(), value) {
				return true
			}
		}
	}
	return len(v.Raw()) >= 64 && !digestName().MatchString(name) && thirtyTwoBytes().MatchString(v.Text())
}

// A bufferedReply is a reply that has not left yet.
type bufferedReply struct {
	header http.Header
	status int
	bytes.Buffer
}

func (d *bufferedReply) Header() http.Header    { return d.header }
func (d *bufferedReply) WriteHeader(status int) { d.status = status }

// withSecretScan holds back every reply, refusals too, until the secret scanner has passed it.
func withSecretScan(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := &bufferedReply{header: http.Header{}, status: http.StatusOK}
		next.ServeHTTP(reply, r)
		w.Header().Set("X-Oracle-Plane", "public")
		w.Header().Set("X-Oracle-Unsigned", "true")
		if holdsSecret(reply.Bytes()) {
			serve.Fail(w, serve.Errorf(http.StatusInternalServerError, leakCode,
				"the reply held what looks like a secret, so it was withheld"))
			return
		}
		maps.Copy(w.Header(), reply.header)
		w.WriteHeader(reply.status)
		_, _ = reply.WriteTo(w) // the client has gone, and there is nobody to tell
	})
}
