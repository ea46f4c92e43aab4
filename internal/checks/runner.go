package checks

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// keptResults lets a reconciler that has fallen behind still see the pass between two failures.
const keptResults = 100

// Request asks for checks to be measured within a scope.
type Request struct {
	Scope  measurement.Scope
	Checks []v1alpha1.HealthCheck
	Nodes  measurement.Nodes
}

// Runner has a goroutine for each check that is wanted, and no other. None of its methods waits for a measurement.
type Runner struct {
	clock   clock.Clock
	sources Sources
	updated chan event.TypedGenericEvent[struct{}]

	mu   sync.Mutex
	runs map[string]*run // by ID
}

// A run is one check being measured. Its nodes and results are guarded by the Runner's lock.
type run struct {
	stop    context.CancelFunc
	nodes   measurement.Nodes
	results []measurement.Result
}

// NewRunner starts nothing.
func NewRunner(clk clock.Clock, sources Sources) *Runner {
	return &Runner{clock: clk, sources: sources, updated: make(chan event.TypedGenericEvent[struct{}], 1)}
}

// Updated signals new results, to one receiver.
func (r *Runner) Updated() <-chan event.TypedGenericEvent[struct{}] { return r.updated }

// Want makes these the only checks that run. A new one is measured at once, one that goes on keeps its schedule and
// takes the new nodes, and any other is stopped and forgotten. An invalid check is not run.
func (r *Runner) Want(requests ...Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wanted := map[string]*run{}
	for _, request := range requests {
		nodes := measurement.Nodes{Candidate: slices.Clone(request.Nodes.Candidate), Stable: slices.Clone(request.Nodes.Stable)}
		for _, check := range request.Checks {
			id := request.Scope.ID(check)
			if wanted[id] != nil || measurement.Validate(check) != nil {
				continue
			}
			if wanted[id] = r.runs[id]; wanted[id] == nil {
				wanted[id] = r.start(*check.DeepCopy())
			}
			wanted[id].nodes = nodes
		}
	}
	for id, running := range r.runs {
		if wanted[id] == nil {
			running.stop()
		}
	}
	r.runs = wanted
}

// Results returns the recent results of the checks that are wanted.
func (r *Runner) Results() measurement.Results {
	r.mu.Lock()
	defer r.mu.Unlock()
	return lo.MapValues(r.runs, func(running *run, _ string) []measurement.Result { return slices.Clone(running.results) })
}

func (r *Runner) start(check v1alpha1.HealthCheck) *run {
	ctx, stop := context.WithCancel(context.Background())
	started := &run{stop: stop}
	go func() {
		source := r.sources(check)
		for ctx.Err() == nil {
			r.measure(ctx, source, started)
			r.sleep(ctx, measurement.Interval(check))
		}
	}()
	return started
}

func (r *Runner) measure(ctx context.Context, source Source, running *run) {
	r.mu.Lock()
	nodes := running.nodes
	r.mu.Unlock()

	bounded, cancel := context.WithTimeout(ctx, measurement.Timeout)
	defer cancel()
	result := source.Measure(bounded, nodes)
	if ctx.Err() != nil {
		return
	}
	result.Time = r.clock.Now()

	r.mu.Lock()
	running.results = append(lo.Subset(running.results, 1-keptResults, keptResults), result)
	r.mu.Unlock()
	select {
	case r.updated <- event.TypedGenericEvent[struct{}]{}:
	default:
	}
}

func (r *Runner) sleep(ctx context.Context, duration time.Duration) {
	timer := r.clock.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C():
	}
}
