package nodegroup

import "k8s.io/utils/lru"

// memoSize is above the number of instances that one cluster can have. A smaller memo would forget on every poll.
const memoSize = 20_000

// memo remembers facts that never change. Nothing expires, because reading them again would cost a call per group.
type memo[K comparable, V any] struct{ cache *lru.Cache }

func newMemo[K comparable, V any]() *memo[K, V] {
	return &memo[K, V]{cache: lru.New(memoSize)}
}

func (m *memo[K, V]) get(key K) (V, bool) {
	stored, _ := m.cache.Get(key)
	value, ok := stored.(V)
	return value, ok
}

func (m *memo[K, V]) put(key K, value V) { m.cache.Add(key, value) }

func (m *memo[K, V]) forget(key K) { m.cache.Remove(key) }

// split returns what is remembered of the keys, and the keys that are not.
func (m *memo[K, V]) split(keys []K) (known map[K]V, unknown []K) {
	known = make(map[K]V, len(keys))
	for _, key := range keys {
		if value, ok := m.get(key); ok {
			known[key] = value
		} else {
			unknown = append(unknown, key)
		}
	}
	return known, unknown
}
