package wazero

// linearMemory is a range of addresses that is reserved once and filled in as the guest grows,
// so growing copies nothing and the pages go back to the system the moment the call ends.
type linearMemory struct {
	reserved, used []byte
}

// Reallocate returns nil, which the guest sees as a failed memory.grow, only if the system refuses.
func (m *linearMemory) Reallocate(size uint64) []byte {
	if size > uint64(len(m.reserved)) {
		return nil
	}
	if int(size) > len(m.used) && m.commit(len(m.used), int(size)) != nil {
		return nil
	}
	m.used = m.reserved[:size:size]
	return m.used
}

// Free does nothing: wazero does not call it when an instantiation fails, so the instance calls release.
func (*linearMemory) Free() {}
