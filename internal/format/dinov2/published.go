package dinov2

import (
	"context"

	"github.com/fishervec/fishervec/internal/compute/backend"
	"github.com/fishervec/fishervec/internal/format/hub"
)

// Model is one that Meta publishes, at a fixed revision.
type Model struct {
	Config
	File hub.File
}

// Fetch reads the model from the client's cache, after downloading it if need be.
func (m Model) Fetch(ctx context.Context, client hub.Client) (*backend.Transformer, error) {
	path, err := client.Fetch(ctx, m.File)
	if err != nil {
		return nil, err
	}
	return m.Open(path)
}

// Published has the models that can be asked for by name.
func Published() map[string]Model {
	const licence = "Apache 2.0"
	small := base()
	small.Dims, small.Heads = 384, 6
	return map[string]Model{
		"small": {
			small,
			hub.File{
				Repository: "facebook/dinov2-small",
				Revision:   "ed25f3a31f01632728cabb09d1542f84ab7b0056",
				Name:       weightsFile,
				SHA256:     "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
				Size:       88_249_960,
				Licence:    licence,
			},
		},
		"base": {
			base(),
			hub.File{
				Repository: "facebook/dinov2-base",
				Revision:   "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
				Name:       weightsFile,
				SHA256:     "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
				Size:       346_345_912,
				Licence:    licence,
			},
		},
	}
}
