package serve

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// admit says why a request may not be answered.
func (c Config) admit(r *http.Request) error {
	switch {
	case c.Unguarded:
		return nil
	case c.Token != "":
		return checkToken(r, c.Token)
	}
	return checkLocalProgram(r)
}

func checkToken(r *http.Request, token string) error {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	want, got := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(given)) // so that time does not tell its length
	if subtle.ConstantTimeCompare(want[:], got[:]) != 1 || !strings.EqualFold(scheme, "Bearer") {
		return refuse(http.StatusUnauthorized, "send the server's token, as Authorization: Bearer TOKEN")
	}
	return nil
}

// checkLocalProgram refuses other machines, and pages in the user's browser. A page can post a form to
// loopback, and its browser then says where the page is from. It can also point its own name at
// loopback, and so read the answers as its own, but that name is then the request's host.
func checkLocalProgram(r *http.Request) error {
	peer, err := netip.ParseAddrPort(r.RemoteAddr) // A Unix socket has none.
	host, site := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Sec-Fetch-Site")
	address, _ := netip.ParseAddr(host)
	switch {
	case err == nil && !peer.Addr().IsLoopback():
		return refuse(http.StatusForbidden, "a server without a token answers only its own machine")
	case !address.IsLoopback() && !strings.EqualFold(host, "localhost"):
		return refuse(http.StatusForbidden, "a server without a token answers only to localhost or a loopback address")
	case r.Header["Origin"] != nil || site != "" && site != "none": // "none" is an address that the user typed
		return refuse(http.StatusForbidden, "a server without a token answers no web page")
	}
	return nil
}
