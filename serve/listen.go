package serve

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/fishervec/fishervec/fv"
)

const (
	maxConnections = 1024
	maxHeaderBytes = 64 << 10
	headerPatience = 10 * time.Second
)

// Serve answers on a listener until ctx ends. It then takes no more requests, finishes those in flight,
// and returns nil. It closes the listener. One that is not on loopback needs a token.
func (h *Handler) Serve(ctx context.Context, listener net.Listener) error {
	if listener == nil {
		return fmt.Errorf("the listener: %w", fv.ErrNil)
	}
	address, isTCP := listener.Addr().(*net.TCPAddr)
	if isTCP && !address.IP.IsLoopback() && h.config.Token == "" && !h.config.Unguarded {
		return errors.Join(fmt.Errorf("other machines can reach %s, so it needs a token", address), listener.Close())
	}
	server := &http.Server{
		Handler: h, MaxHeaderBytes: maxHeaderBytes, ErrorLog: log.New(warningWriter{h}, "", 0),
		ReadHeaderTimeout: min(headerPatience, h.config.Timeout), IdleTimeout: h.config.Timeout,
		DisableGeneralOptionsHandler: true, // It would read a body with no deadline.
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		defer func() { <-failed }()
	}
	// Each request has deadlines, so this ends.
	return errors.Join(err, server.Shutdown(context.WithoutCancel(ctx)))
}

// warningWriter takes what the HTTP server would print.
type warningWriter struct{ *Handler }

func (w warningWriter) Write(line []byte) (int, error) {
	w.warn(errors.New(strings.TrimSpace(string(line))))
	return len(line), nil
}
