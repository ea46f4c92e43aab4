// Package disruptionlock keeps force and upstream's disruption loop from spending the same room in a NodePool's budget.
//
// Each counts the nodes that are being disrupted, chooses one, and only then makes that known. The loop can take minutes over it.
package disruptionlock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/awslabs/operatorpkg/reconciler"
	"github.com/awslabs/operatorpkg/singleton"
	"k8s.io/utils/clock"
	controllerruntime "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
)

const (
	// giveWayFor is how long the loop waits for force to ask again, which it does twice as often.
	giveWayFor = 10 * time.Second
	loopRetry  = time.Second
)

// Lock is held by the loop for each of its passes, and by force from counting a budget until it has deleted a NodeClaim.
type Lock struct {
	clock   clock.PassiveClock
	cluster func() *state.Cluster
	mu      sync.Mutex
	// refusedAt is when force last failed to get the lock, or nil if it has had it since.
	refusedAt atomic.Pointer[time.Time]
}

// New returns a lock that is free. The cluster state is asked for once controllers run.
func New(clk clock.PassiveClock, cluster func() *state.Cluster) *Lock {
	return &Lock{clock: clk, cluster: cluster}
}

// TryLock does not wait, so that a long pass delays no eviction or status. If it fails, the loop gives way after this pass.
func (l *Lock) TryLock() bool {
	if !l.mu.TryLock() {
		l.refusedAt.Store(new(l.clock.Now()))
		return false
	}
	l.refusedAt.Store(nil)
	return true
}

// Unlock tells upstream's state which instances were deleted meanwhile, since the next pass may come before its cache knows.
func (l *Lock) Unlock(deletedProviderIDs ...string) {
	defer l.mu.Unlock()
	l.cluster().MarkForDeletion(deletedProviderIDs...)
}

// Upstream is what is needed of upstream's disruption controller.
type Upstream interface {
	singleton.Reconciler
	Name() string
}

// Loop is upstream's disruption controller under the lock.
type Loop struct {
	upstream Upstream
	lock     *Lock
}

// Around returns the controller to register in place of upstream's.
func (l *Lock) Around(upstream Upstream) *Loop { return &Loop{upstream: upstream, lock: l} }

func (l *Loop) Reconcile(ctx context.Context) (reconciler.Result, error) {
	// A busy loop begins each pass as the last ends, and would never leave the lock free.
	if refusedAt := l.lock.refusedAt.Load(); refusedAt != nil && l.lock.clock.Since(*refusedAt) < giveWayFor {
		return reconciler.Result{RequeueAfter: loopRetry}, nil
	}
	l.lock.mu.Lock()
	defer l.lock.mu.Unlock()
	return l.upstream.Reconcile(ctx)
}

func (l *Loop) Register(_ context.Context, m manager.Manager) error {
	return controllerruntime.NewControllerManagedBy(m).Named(l.upstream.Name()).WatchesRawSource(singleton.Source()).Complete(singleton.AsReconciler(l))
}
