package backend

// CardReport is what a check found of one card.
type CardReport struct {
	Card   int    `json:"card"`
	Model  string `json:"model"`
	Driver string `json:"driver"`
	// Failure is why the card is not used. It is empty if the card passed.
	Failure string `json:"failure,omitempty"`
	// Replaced names the kernels that failed, and whose simpler twins are used.
	Replaced   []string          `json:"replaced"`
	Operations []OperationReport `json:"operations"`
}

// OperationReport compares one operation on a card with the CPU. Times are of whole calls, in milliseconds.
type OperationReport struct {
	Name string `json:"name"`
	// Difference is the largest relative error of a number. Over Tolerance, the operation is wrong.
	Difference float64 `json:"difference"`
	Tolerance  float64 `json:"tolerance"`
	Card       float64 `json:"card_ms"`
	Twin       float64 `json:"twin_ms,omitempty"` // with the kernel's simpler twin, if it has one that is right
	CPU        float64 `json:"cpu_ms"`
	Floor      float64 `json:"floor_ms"` // of its arithmetic or its memory traffic, at the card's nominal rates
}
