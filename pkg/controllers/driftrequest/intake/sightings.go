package intake

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// sightings remembers the record that each object should carry. The annotation is what outlives a restart.
// Memory restores it when a tool replaces the whole object with the same request, which must not start a second roll.
type sightings struct {
	mu     sync.Mutex
	byName map[string]sighting
}

type sighting struct {
	uid    types.UID
	record string
}

func newSightings() *sightings {
	return &sightings{byName: map[string]sighting{}}
}

func (s *sightings) of(object client.Object, value drift.Value, now time.Time) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, ok := s.byName[object.GetName()]
	if !ok || known.uid != object.GetUID() {
		known = sighting{uid: object.GetUID(), record: inputsOf(object).seen}
	}
	known.record = drift.Sighting(value, known.record, now)
	s.byName[object.GetName()] = known
	return known.record
}

// set replaces an object's record. With none, its next request is a new one, whatever its annotation says.
func (s *sightings) set(object client.Object, record string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byName[object.GetName()] = sighting{uid: object.GetUID(), record: record}
}

func (s *sightings) forget(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byName, name)
}
