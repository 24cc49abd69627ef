package builtin

import _ "embed"

//go:embed pedestrians.safetensors
var pedestrians string

// Pedestrians is the file of the detector that the command uses when given no
// model. pedestrians.md has its credit, its limits and how it was made.
func Pedestrians() []byte { return []byte(pedestrians) }
