package serve

import (
	"cmp"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/time/rate"
)

// defaultMaxBody is the size of the largest request, unless Limits says otherwise.
const defaultMaxBody = 1 << 20

// Limits bound what clients may ask of a service.
type Limits struct {
	MaxBody int64 // bytes; defaultMaxBody if zero
	// PerMinute is shared by all clients, since a local one can take any
	// loopback address that it likes. All of it may come at once. Zero is no limit.
	PerMinute int
}

// Guard passes on the requests that are within limits and that no web page caused.
func Guard(limits Limits, next http.Handler) http.Handler {
	maxBody := cmp.Or(limits.MaxBody, defaultMaxBody)
	allowance := rate.NewLimiter(rate.Limit(limits.PerMinute)/60, limits.PerMinute)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Pages are turned away first, so that they cannot use up the allowance.
		switch site := r.Header.Get("Sec-Fetch-Site"); {
		case r.TLS == nil && !IsLocal(r.Host):
			// A page whose name was pointed at loopback still sends that name. Under TLS the certificate stops it.
			Fail(w, Errorf(http.StatusForbidden, "forbidden-host", "the Host header must be localhost or a loopback address"))
		case r.Header["Origin"] != nil || site != "" && site != "none":
			Fail(w, Errorf(http.StatusForbidden, "forbidden-origin", "web pages may not call this service"))
		case limits.PerMinute > 0 && !allowance.Allow():
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(60/float64(limits.PerMinute)))))
			Fail(w, Errorf(http.StatusTooManyRequests, "rate-limited",
				"more than %d requests a minute; wait and try again", limits.PerMinute))
		case r.ContentLength > maxBody:
			Fail(w, tooLarge(maxBody))
		default:
			limited := *r // the server must see its own body, or it reads on in one that was refused
			limited.Body = http.MaxBytesReader(w, r.Body, maxBody)
			next.ServeHTTP(w, &limited)
		}
	})
}

// IsLocal reports whether a host, with or without a port, is localhost or a loopback address.
func IsLocal(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// A Route is a handler for one method at one exact path.
type Route struct {
	Method, Path string
	Handler      http.HandlerFunc
}

// Routes dispatches like an [http.ServeMux], but refuses in JSON and never redirects.
func Routes(routes ...Route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, route := range routes {
			if route.Path == r.URL.Path {
				if route.Method == r.Method {
					route.Handler(w, r)
					return
				}
				allowed = append(allowed, route.Method)
			}
		}
		if allowed == nil {
			Fail(w, Errorf(http.StatusNotFound, "not-found", "there is no such route"))
			return
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		Fail(w, Errorf(http.StatusMethodNotAllowed, "method-not-allowed", "this route takes %s", strings.Join(allowed, " or ")))
	})
}
