package amifamily

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	sdk "github.com/aws/karpenter-provider-aws/pkg/aws"
	"github.com/samber/lo"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const parallelLookups = 4

// Catalog holds what AWS last said about releases and images. One goroutine updates it, and any may read it.
type Catalog struct {
	finder  finder
	current atomic.Pointer[Snapshot]
	updated chan event.TypedGenericEvent[struct{}]
}

// Snapshot is the catalog at one time. It never changes.
type Snapshot struct {
	lookups map[queryKey]*ami.Lookup
	facts   map[string]ami.Facts
	// missed are the images that the last answer lacked. EC2's reads lag, so it takes two answers to call one gone.
	missed map[string]bool
}

// NewCatalog returns an empty catalog.
func NewCatalog(clk clock.Clock, ssmAPI sdk.SSMAPI, ec2API sdk.EC2API) *Catalog {
	c := &Catalog{finder: finder{clock: clk, ssm: ssmAPI, ec2: ec2API}, updated: make(chan event.TypedGenericEvent[struct{}], 1)}
	c.current.Store(&Snapshot{})
	return c
}

// Snapshot returns the present contents.
func (c *Catalog) Snapshot() *Snapshot { return c.current.Load() }

// Updated signals each new snapshot, to one receiver.
func (c *Catalog) Updated() <-chan event.TypedGenericEvent[struct{}] { return c.updated }

// Poll asks AWS about all of these queries and images, and forgets any others.
func (c *Catalog) Poll(ctx context.Context, queries []Query, imageIDs []string) {
	last := c.Snapshot()
	next := &Snapshot{lookups: map[queryKey]*ami.Lookup{}, facts: lo.PickByKeys(last.facts, imageIDs), missed: map[string]bool{}}
	c.update(ctx, last, next, queries, imageIDs)
}

// Fill asks AWS only about the queries and images that are new since the last poll.
// It forgets any other query, so that a selector that returns is looked up again even if there are no polls.
func (c *Catalog) Fill(ctx context.Context, queries []Query, imageIDs []string) {
	last := c.Snapshot()
	kept := lo.PickByKeys(last.lookups, lo.Map(queries, func(query Query, _ int) queryKey { return query.key }))
	queries = lo.Filter(queries, func(query Query, _ int) bool { return last.Lookup(query) == nil })
	imageIDs = lo.Reject(imageIDs, func(id string, _ int) bool { return lo.HasKey(last.facts, id) || last.missed[id] })
	if len(queries)+len(imageIDs) > 0 || len(kept) < len(last.lookups) {
		c.update(ctx, last, &Snapshot{lookups: kept, facts: lo.Assign(last.facts), missed: lo.Assign(last.missed)}, queries, imageIDs)
	}
}

func (c *Catalog) update(ctx context.Context, last, next *Snapshot, queries []Query, imageIDs []string) {
	queries = lo.UniqBy(queries, func(query Query) queryKey { return query.key })
	lookups := make([]ami.Lookup, len(queries))
	workqueue.ParallelizeUntil(ctx, parallelLookups, len(queries), func(i int) { lookups[i] = c.lookUp(ctx, queries[i], last.Lookup(queries[i])) })

	found := map[string]ami.Facts{}
	for _, lookup := range lookups {
		for _, image := range lookup.Images {
			found[image.ID] = ami.Facts{Created: image.Created.Time, Deprecated: image.Deprecated}
		}
	}
	others := lo.Reject(lo.Uniq(imageIDs), func(id string, _ int) bool { return lo.HasKey(found, id) })
	described, err := c.finder.describe(ctx, others)
	if ctx.Err() != nil {
		return
	}
	maps.Copy(next.facts, lo.Assign(found, described))
	for _, id := range others {
		if err == nil && !lo.HasKey(described, id) {
			next.miss(id, last)
		}
	}
	for i, query := range queries {
		// Without the facts, a release could have been recalled without our knowing.
		lookups[i].Err = cmp.Or(lookups[i].Err, err)
		next.lookups[query.key] = &lookups[i]
	}
	c.current.Store(next)
	select {
	case c.updated <- event.TypedGenericEvent[struct{}]{}:
	default:
	}
}

// lookUp reads a second time after a change: the variants are read one by one, and the first read may have straddled it.
func (c *Catalog) lookUp(ctx context.Context, query Query, last *ami.Lookup) ami.Lookup {
	lookup := ami.Lookup{Time: c.finder.clock.Now()}
	lookup.Images, lookup.Err = c.finder.find(ctx, query)
	sameID := func(a, b v1alpha1.Image) bool { return a.ID == b.ID }
	if lookup.Err == nil && last != nil && !slices.EqualFunc(lookup.Images, last.Images, sameID) {
		lookup.Images, lookup.Err = c.finder.find(ctx, query)
	}
	return lookup
}

func (s *Snapshot) miss(id string, last *Snapshot) {
	if last.missed[id] || last.facts[id].Gone {
		s.facts[id] = ami.Facts{Gone: true}
	} else {
		s.missed[id] = true
	}
}

// Lookup returns the latest attempt at a query, or nil if there has been none.
func (s *Snapshot) Lookup(query Query) *ami.Lookup { return s.lookups[query.key] }

// Facts are by image ID.
func (s *Snapshot) Facts() map[string]ami.Facts { return s.facts }

// Incomplete reports whether some question still lacks a definite answer.
func (s *Snapshot) Incomplete() bool {
	return len(s.missed) > 0 || lo.SomeBy(lo.Values(s.lookups), func(lookup *ami.Lookup) bool { return lookup.Err != nil || len(lookup.Images) == 0 })
}
