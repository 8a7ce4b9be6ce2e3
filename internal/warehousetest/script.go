package warehousetest

import (
	"slices"
	"strings"
	"sync"
)

// Fault is a way for a request to go wrong.
type Fault int

// The faults.
const (
	None Fault = iota
	// Throttle asks the client to slow down and try again.
	Throttle
	// Refuse fails for good.
	Refuse
	// Break does the work, or a part of it, and then drops the connection.
	Break
)

// Script records a server's steps, and says which go wrong. Its zero value is ready.
type Script struct {
	mu     sync.Mutex
	faults map[string][]Fault
	steps  []string
}

// Inject queues faults for the next steps that start with prefix.
func (s *Script) Inject(prefix string, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults == nil {
		s.faults = map[string][]Fault{}
	}
	s.faults[prefix] = append(s.faults[prefix], faults...)
}

// Step records a step and returns its fault.
func (s *Script) Step(step string) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, step)
	for prefix, faults := range s.faults {
		if strings.HasPrefix(step, prefix) && len(faults) > 0 {
			s.faults[prefix] = faults[1:]
			return faults[0]
		}
	}
	return None
}

// Steps returns the steps so far that start with prefix.
func (s *Script) Steps(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.steps), func(step string) bool { return !strings.HasPrefix(step, prefix) })
}
