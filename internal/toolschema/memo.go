package toolschema

import (
	"encoding/json"
	"slices"
	"sync"
)

// generationBytes holds the schemas of some 10,000 tools.
const generationBytes = 12 << 20

// Memoize has rewrite remember its answers for the schemas in recent use, since each call and
// each turn offers the same tools again. Callers share an answer, and must not change it.
// size gives an answer's bytes, which can be far more than its schema's.
func Memoize[T any](size func(T) int, rewrite func(json.RawMessage) (T, error)) func(json.RawMessage) (T, error) {
	m := &memo[T]{size: size, rewrite: rewrite, recent: map[string]answer[T]{}}
	return m.get
}

type answer[T any] struct {
	value T
	err   error
	bytes int
}

// memo forgets a schema that goes unused for a whole generation.
type memo[T any] struct {
	size    func(T) int
	rewrite func(json.RawMessage) (T, error)

	mu            sync.Mutex
	recent, older map[string]answer[T]
	bytes         int // of recent
}

func (m *memo[T]) get(schema json.RawMessage) (T, error) {
	m.mu.Lock()
	a, known := m.recent[string(schema)]
	if known {
		m.mu.Unlock()
		return a.value, a.err
	}
	a, known = m.older[string(schema)]
	m.mu.Unlock()
	if !known {
		const overhead = 128                             // of an entry, so that tiny ones are bounded too
		a.value, a.err = m.rewrite(slices.Clone(schema)) // the answer may be the schema itself
		a.bytes = overhead + len(schema) + m.size(a.value)
	}
	m.keep(schema, a)
	return a.value, a.err
}

func (m *memo[T]) keep(schema json.RawMessage, a answer[T]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bytes >= generationBytes {
		m.older, m.recent, m.bytes = m.recent, map[string]answer[T]{}, 0
	}
	m.recent[string(schema)] = a
	m.bytes += a.bytes
}

func rawSize(schema json.RawMessage) int { return len(schema) }
