// Package must ends a benchmark at its first error, after which no figure would count.
package must

import "log"

// Do ends the program if err is not nil.
func Do(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Get is Do for a call that also returns a value.
func Get[T any](value T, err error) T {
	Do(err)
	return value
}
