package budget

import (
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/fletchio/fletch/codec"
	"github.com/fletchio/fletch/internal/arrays"
)

// Account is the memory that one read or write holds.
type Account struct {
	quota *Quota

	mu         sync.Mutex
	held, peak int64
	closed     bool
}

// Hold takes memory, or gives it back if change is negative.
func (a *Account) Hold(change int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return nil
	}
	if err := a.quota.hold(change); err != nil {
		return err
	}
	a.held += change
	a.peak = max(a.peak, a.held)
	return nil
}

// Close gives back all that is still held, which now belongs to the caller, and returns the most ever held.
func (a *Account) Close() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	_ = a.quota.hold(-a.held) // Giving back cannot fail.
	a.held, a.closed = 0, true
	return a.peak
}

// Allocator charges what mem gives out to the account. If most is not zero, it also refuses to have
// more than that out at once. It refuses by panicking with a limit error.
func (a *Account) Allocator(mem memory.Allocator, most int64) memory.Allocator {
	return &allocator{mem: mem, account: a, most: most, sizes: map[uintptr]int{}}
}

type allocator struct {
	mem     memory.Allocator
	account *Account
	most    int64

	mu    sync.Mutex
	out   int64
	sizes map[uintptr]int // by address, because a buffer may come back shorter than it left
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func (a *allocator) charge(change int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.most > 0 && change > 0 && int64(change) > a.most-a.out {
		panic(codec.Exceeded("memory", a.most))
	}
	if err := a.account.Hold(int64(change)); err != nil {
		panic(err)
	}
	a.out += int64(change)
}

func (a *allocator) record(b []byte) []byte {
	if len(b) > 0 {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.sizes[address(b)] = len(b)
	}
	return b
}

func (a *allocator) Allocate(size int) []byte {
	a.charge(size)
	return a.record(a.mem.Allocate(size))
}

func (a *allocator) AllocateDirty(size int) []byte {
	a.charge(size)
	return a.record(arrays.Dirty(a.mem, size))
}

func (a *allocator) Reallocate(size int, b []byte) []byte {
	a.charge(size)
	a.forget(b)
	return a.record(a.mem.Reallocate(size, b))
}

func (a *allocator) Free(b []byte) {
	a.forget(b)
	a.mem.Free(b)
}

func (a *allocator) forget(b []byte) {
	if cap(b) == 0 {
		return
	}
	a.mu.Lock()
	size := a.sizes[address(b)]
	delete(a.sizes, address(b))
	a.mu.Unlock()
	a.charge(-size)
}
