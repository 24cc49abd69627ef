package feature

import (
	"errors"
	"io"
	"slices"
	"sync"
)

// The errors of a wrong call. Package fv exports them.
var (
	ErrClosed = errors.New("it is closed")
	ErrNil    = errors.New("an argument is nil")
)

// ErrDevice marks whatever goes wrong in a call to a back end, which no image is to blame for.
var ErrDevice = errors.New("the device failed")

// deviceError adds ErrDevice to an error, and nothing to its text.
type deviceError struct{ error }

func (e deviceError) Unwrap() []error { return []error{e.error, ErrDevice} }

// lifetime keeps what a back end holds from being used after, or while, it is closed.
type lifetime struct {
	owner  *lifetime // what must be open too, or nil
	mu     sync.RWMutex
	closed bool
}

// whileOpen makes one call to a back end, which must not come back into this package.
func whileOpen[T any](l *lifetime, call func() (T, error)) (T, error) {
	return whileAllOpen([]*lifetime{l}, call)
}

// whileAllOpen locks each lifetime once, and before its owner: a second read lock would deadlock with a waiting Close.
func whileAllOpen[T any](all []*lifetime, call func() (T, error)) (result T, err error) {
	order := make([]*lifetime, 0, 8)
	for _, l := range all {
		for ; l != nil; l = l.owner {
			order = append(slices.DeleteFunc(order, func(earlier *lifetime) bool { return earlier == l }), l)
		}
	}
	for _, l := range order {
		l.mu.RLock()
		defer l.mu.RUnlock()
		if l.closed {
			return result, deviceError{ErrClosed}
		}
	}
	if result, err = call(); err != nil {
		err = deviceError{err}
	}
	return result, err
}

// Err wraps ErrClosed once it, or what it was made from, is closed.
func (l *lifetime) Err() error {
	_, err := whileOpen(l, func() (struct{}, error) { return struct{}{}, nil })
	return err
}

// end waits for the calls in flight. Only the first closes anything.
func (l *lifetime) end(held io.Closer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	return held.Close()
}
