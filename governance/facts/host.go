package facts

import (
	"net"
	"net/url"
	"strings"

	"github.com/chit/chit/governance/policy"
)

// allowedHost gives the item of a guard that admits a URL, or nothing. Where
// URL parsers disagree, as on backslashes and user names, the URL is refused.
func allowedHost(g *policy.HostGuard, address string) string {
	u, err := url.Parse(address)
	if err != nil || u.User != nil || u.Scheme != "https" && u.Scheme != "http" {
		return ""
	}
	host := strings.TrimSuffix(u.Hostname(), ".")
	if host == "" || strings.ContainsFunc(host, func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:", r)
	}) {
		return ""
	}
	host, port := strings.ToLower(host), u.Port()
	if port == "" {
		port = "443"
		if u.Scheme == "http" {
			port = "80"
		}
	}
	for _, item := range g.Allow {
		name, onlyPort, err := net.SplitHostPort(item)
		if err != nil {
			name = strings.Trim(item, "[]")
		}
		name = strings.ToLower(strings.TrimSuffix(name, "."))
		below := net.ParseIP(name) == nil && strings.HasSuffix(host, "."+name)
		if (onlyPort == "" || onlyPort == port) && (item == "*" || host == name || below) {
			return item
		}
	}
	return ""
}
