package serve

import (
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWithoutATokenOnlyLocalProgramsAreAnswered(t *testing.T) {
	h, unguarded := newHandler(t, Config{Writable: true}), newHandler(t, Config{Writable: true, Unguarded: true})
	ask(t, h, 200, post("/add?id=a", noise(1, 64)))
	for _, change := range []func(*http.Request){
		func(r *http.Request) { r.Header.Set("Origin", "https://page.example") },
		func(r *http.Request) { r.Header.Set("Origin", "null") },
		func(r *http.Request) { r.Header.Set("Origin", "http://localhost:3000") },
		func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") },
		func(r *http.Request) { r.Host = "page.example:8080" },
		func(r *http.Request) { r.Host = "localhost.page.example" },
		func(r *http.Request) { r.Host = "0.0.0.0:8080" },
		func(r *http.Request) { r.RemoteAddr = "192.0.2.1:1234" },
	} {
		for _, r := range []*http.Request{post("/remove?id=a", ""), get("/openapi.json")} {
			change(r)
			ask(t, h, 403, r)
			ask(t, unguarded, 200, r)
		}
	}
	require.Equal(t, 1, h.config.Indexes["photos"].Len())
	for _, host := range []string{"127.0.0.1:80", "[::1]:8080", "LocalHost"} {
		r := get("/openapi.json")
		r.Host, r.Header["Sec-Fetch-Site"] = host, []string{"none"}
		ask(t, h, 200, r)
	}
}

func TestATokenIsNeededForAllButHealth(t *testing.T) {
	const token = "0123456789abcdef"
	h := newHandler(t, Config{Token: token, Writable: true})
	for _, wrong := range []string{"", token, "Basic " + token, "Bearer " + token[1:], "Bearer " + token + "0"} {
		ask(t, h, 401, post("/remove?id=a", "", "Authorization", wrong))
	}
	ask(t, h, 401, get("/openapi.json"))
	ask(t, h, 200, get("/health"))
	r := post("/remove?id=a", "", "Authorization", "bearer "+token)
	r.Host, r.RemoteAddr = "images.example", "192.0.2.1:1234"
	ask(t, h, 200, r)

	c := Config{Detectors: h.config.Detectors, Token: "short"}
	require.ErrorContains(t, c.check(), "16 or more")
}

// openListener only says that it is open to the network.
type openListener struct{ net.Listener }

func (openListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 8080} }
func (openListener) Close() error   { return nil }

func TestAnOpenAddressNeedsAToken(t *testing.T) {
	require.ErrorContains(t, newHandler(t, Config{}).Serve(t.Context(), openListener{}), "needs a token")
}
