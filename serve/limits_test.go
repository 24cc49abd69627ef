package serve

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var requests = flag.Int("requests", 2000, "how many the test of memory sends")

// connection is a connection that the test writes its requests to by hand.
type connection struct {
	net.Conn
	answers *bufio.Reader
}

func dial(t *testing.T, address string) connection {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	return connection{conn, bufio.NewReader(conn)}
}

// startUpload returns once the server has asked for the body.
func startUpload(t *testing.T, address string, length int) connection {
	u := dial(t, address)
	fmt.Fprint(u, "POST /classify HTTP/1.1\r\nHost: localhost\r\n")
	fmt.Fprintf(u, "Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", length)
	require.Equal(t, 100, u.status(t))
	return u
}

func (u connection) status(t *testing.T) int {
	answer, err := http.ReadResponse(u.answers, nil)
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	return answer.StatusCode
}

func TestAFullQueueRefusesAndAStopFinishesIt(t *testing.T) {
	h, photo := newHandler(t, Config{Queue: 2}), noise(1, 32)
	address, stop := listening(t, h)
	uploads := []connection{startUpload(t, address, len(photo)), startUpload(t, address, len(photo))}
	ask(t, h, 200, post("/classify", photo)) // Slow uploads hold no thread.
	uploads = append(uploads, startUpload(t, address, len(photo)))
	require.Contains(t, ask(t, h, 503, post("/classify", photo)), "queue of 2")
	ask(t, h, 200, get("/health"))

	idle := dial(t, address)
	defer idle.Close()
	fmt.Fprint(idle, "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
	require.Equal(t, 200, idle.status(t))
	go stop() //nolint:errcheck // It is called again below.
	_, err := idle.answers.ReadByte()
	require.Error(t, err, "the stop has begun once an idle connection is closed")
	for _, u := range uploads {
		fmt.Fprint(u, photo)
		require.Equal(t, 200, u.status(t))
		require.NoError(t, u.Close())
	}
	require.NoError(t, stop())
}

func TestTimeIsBounded(t *testing.T) {
	h := newHandler(t, Config{Timeout: 20 * time.Millisecond})
	require.NoError(t, h.turns.Acquire(t.Context(), 1))
	require.Contains(t, ask(t, h, 503, post("/classify", noise(1, 32))), "20ms")

	// An upload that stalls is cut off. A busy machine may be too late to say why.
	address, _ := listening(t, h)
	conn := dial(t, address)
	defer conn.Close()
	fmt.Fprint(conn, "POST /classify HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\nP5")
	if answer, _ := io.ReadAll(conn); len(answer) > 0 {
		require.Contains(t, string(answer), "HTTP/1.1 503")
	}
}

// liveHeap waits for the connections to close, as a broken one does only after a while.
func liveHeap(t *testing.T, client *http.Client, goroutines int) (stats runtime.MemStats) {
	client.CloseIdleConnections()
	for waits := 0; runtime.NumGoroutine() > goroutines; waits++ {
		require.Less(t, waits, 6000, "goroutines are left behind")
		time.Sleep(10 * time.Millisecond)
	}
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return stats
}

func TestMemoryIsFlat(t *testing.T) {
	h := newHandler(t, Config{Writable: true, MaxBody: 20_000, MaxPixels: 10_000})
	address, _ := listening(t, h)
	client, sent, goroutines := &http.Client{Transport: &http.Transport{}}, 0, runtime.NumGoroutine()+1 // one accepts
	round := func() {
		photo, id := noise(uint64(sent), 24), fmt.Sprint("?id=", sent)
		all := append(badRequests(), badRequest{200, "", get("/health")}, badRequest{200, "", get("/openapi.json")})
		for _, target := range []string{"/detect", "/classify", "/embed?model=dense", "/add" + id, "/search"} {
			all = append(all, badRequest{200, "", post(target, photo)}, badRequest{200, "", postForm(target, "@a", photo)})
		}
		for _, r := range append(all, badRequest{200, "", post("/remove"+id, "")}) {
			r.URL.Host, r.RequestURI = address, ""
			answer, err := client.Do(r.Request)
			require.NoError(t, err)
			_, _ = io.Copy(io.Discard, answer.Body)
			require.NoError(t, answer.Body.Close())
			require.Equal(t, r.status, answer.StatusCode, r.URL)
			sent++
		}
		dropped := startUpload(t, address, 100)
		require.NoError(t, dropped.Close())
		sent++
	}
	for sent < 500 {
		round()
	}
	before, first := liveHeap(t, client, goroutines), sent
	for sent < first+*requests {
		round()
	}
	after := liveHeap(t, client, goroutines)
	t.Logf("over %d requests the live heap went from %d kB in %d objects to %d kB in %d",
		sent-first, before.HeapAlloc/1000, before.HeapObjects, after.HeapAlloc/1000, after.HeapObjects)
	// The slack is for the runtime's spare goroutines, and is far less than an object for each request.
	require.Less(t, after.HeapAlloc, before.HeapAlloc+200_000)
	require.Less(t, after.HeapObjects, before.HeapObjects+500)
}
