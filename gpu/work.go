//go:build cuda && cgo && linux && amd64

package gpu

import (
	"encoding/binary"
	"fmt"
	"math"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/fishervec/fishervec/gpu/internal/driver"
)

// arg is a kernel's argument: a device address, or a number in the low bytes.
// cu reads eight bytes of each, whatever its type.
type arg uint64

const null arg = 0

func (a arg) plus(bytes int) arg { return a + arg(bytes) }
func integer(n int) arg          { return arg(uint32(n)) }
func float(x float32) arg        { return arg(math.Float32bits(x)) }

func flag(set bool) arg {
	if set {
		return 1
	}
	return 0
}

// word is the size of the kernels' ints and floats.
const word = 4

// bytesOf views a slice of pointer-free values as the kernels see it.
func bytesOf[T any](values []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one)))
}

// work is one attempt at one call, on its own stream. After the first error its
// methods do nothing, so only code that reads a download checks for one.
type work struct {
	card      *card
	stream    *stream
	scratch   int // bytes to aim for in a batch
	temporary []buffer
	parcel    parcel
	photo     photo
	queued    bool        // since the last wait
	made      []*resident // released if the attempt fails
	used      []*resident // kept on the card until the attempt ends
	err       error
}

func (w *work) do(what string, f func() error) {
	if w.err != nil {
		return
	}
	w.queued = true
	if err := f(); err != nil {
		w.err = fmt.Errorf("%s: %w", what, driver.Explain(err))
	}
}

// wait finishes the queued work, and reports whether all has gone well.
func (w *work) wait() bool {
	if !w.queued {
		return w.err == nil
	}
	w.queued = false
	// Even after an error, the card must be done with the buffers before they are reused.
	if err := w.stream.drain(); err != nil {
		w.err = fmt.Errorf("the card failed while running kernels: %w", driver.Explain(err))
	}
	return w.err == nil
}

// scope runs f, waits for what it queued, and frees what it allocated.
func (w *work) scope(f func()) {
	mark := len(w.temporary)
	f()
	w.wait()
	for _, b := range w.temporary[mark:] {
		w.card.pool.put(b)
	}
	if w.temporary = w.temporary[:mark]; w.parcel.index >= mark {
		w.parcel = parcel{}
	}
	if w.photo.index >= mark {
		w.photo = photo{}
	}
}

func (w *work) get(bytes int) (b buffer) {
	if w.err == nil && bytes > 0 {
		b, w.err = w.card.pool.get(bytes)
	}
	return b
}

// alloc returns room for that many words until the scope ends.
func (w *work) alloc(words int) arg {
	b := w.get(words * word)
	if b.at != null {
		w.temporary = append(w.temporary, b)
	}
	return b.at
}

// filled is alloc with every word set to value.
func (w *work) filled(words int, value arg) arg {
	if at, room := w.reserve(words * word); at != null {
		for i := 0; i < len(room); i += word {
			binary.LittleEndian.PutUint32(room[i:], uint32(value))
		}
		return at
	}
	at := w.alloc(words)
	w.fill(at, words, value)
	return at
}

func (w *work) fill(at arg, words int, value arg) {
	if words == 0 {
		return
	}
	w.do("filling memory", func() error {
		return cu.MemsetD32Async(cu.DevicePtr(at), uint(value), int64(words), w.stream.queue)
	})
}

// send is alloc with a copy of data.
func (w *work) send(data []byte) arg {
	if at, room := w.reserve(len(data)); at != null {
		copy(room, data)
		return at
	}
	at := w.alloc(len(data) / word)
	w.upload(at, data)
	return at
}

func (w *work) upload(to arg, from []byte) {
	w.do("copying to the card", func() error { return w.stream.upload(to, from) })
}

// download fills to by the next wait.
func (w *work) download(to []byte, from arg) {
	w.dispatch()
	w.do("copying from the card", func() error { return w.stream.download(to, from) })
}

// receive lends deliver the card's floats, at least one and at most stagingBytes of them, by the next wait.
func (w *work) receive(from arg, words int, deliver func([]float32)) {
	w.dispatch()
	w.do("copying from the card", func() error {
		return w.stream.receive(from, words*word, func(staged []byte) { deliver(unsafe.Slice((*float32)(unsafe.Pointer(&staged[0])), words)) })
	})
}

// launch runs a kernel on at least that many threads.
func (w *work) launch(name string, threads int, args ...arg) {
	if k, ok := w.kernel(name); ok {
		w.launchBlocks(name, divideUp(threads, k.blockSize), args...)
	}
}

func (w *work) kernel(name string) (k kernel, ok bool) {
	if w.err == nil {
		k, w.err = w.card.kernel(name)
	}
	return k, w.err == nil
}

func (w *work) launchBlocks(name string, blocks int, args ...arg) {
	w.dispatch()
	k, ok := w.kernel(name)
	if !ok || blocks == 0 {
		return
	}
	w.queued = true
	pointers := make([]unsafe.Pointer, len(args))
	for i := range args {
		pointers[i] = unsafe.Pointer(&args[i])
	}
	if err := k.function.Launch(blocks, 1, 1, k.blockSize, 1, 1, 0, w.stream.queue, pointers); err != nil {
		w.err = fmt.Errorf("launching kernel %s: %w", name, driver.Explain(err))
	}
}

// batch is how many of total items, of that many words each, to take at a time:
// all of them, or a multiple of step.
func (w *work) batch(total, words, step int) int {
	return min(total, max(step, w.scratch/(words*word)/step*step))
}

// batches calls f on each run of size items, until an error.
func (w *work) batches(total, size int, f func(first, count int)) {
	for first := 0; first < total && w.err == nil; first += size {
		f(first, min(size, total-first))
	}
}
