package training

import (
	"sync"

	"github.com/fishervec/fishervec/internal/learn/svm"
)

// cache holds the stored windows that are read first, as far as its room goes.
// Most are examples of every class, and of every later solve.
type cache struct {
	sync.Mutex
	room    int64
	records map[recordPlace]*svm.Record // which nobody changes
}

type recordPlace struct {
	path   string
	offset int64
}

func newCache(room int64) *cache { return &cache{room: room, records: map[recordPlace]*svm.Record{}} }

// reserve says whether there was room for so many bytes, and takes it.
func (c *cache) reserve(bytes int) bool {
	c.Lock()
	defer c.Unlock()
	if c.room < int64(bytes) {
		return false
	}
	c.room -= int64(bytes)
	return true
}

func (c *cache) get(l storedLabel) *svm.Record {
	c.Lock()
	defer c.Unlock()
	return c.records[recordPlace{l.path, l.Offset}]
}

func (c *cache) put(l storedLabel, r *svm.Record) {
	c.Lock()
	defer c.Unlock()
	c.records[recordPlace{l.path, l.Offset}] = r
}

// release gives back reserved bytes.
func (c *cache) release(bytes int) { c.reserve(-bytes) }
