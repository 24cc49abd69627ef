// Package builtin holds the models that the command carries. The library does not import it.
package builtin

import _ "embed"

//go:embed vocabulary.safetensors
var vocabulary string

// Vocabulary is the file of the embedder that the command uses when given no
// model. vocabulary.md credits its photos and says how it was made.
func Vocabulary() []byte { return []byte(vocabulary) }
