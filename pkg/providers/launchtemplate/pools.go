package launchtemplate

import (
	"sync"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// failingPools remembers, for each class that passed validation, the pools that its template fails for all the same.
type failingPools struct {
	mu      sync.Mutex
	byClass map[string]finding
}

type finding struct {
	uid        types.UID
	generation int64
	pools      sets.Set[string]
}

func (f *failingPools) record(nodeClass *awsv1.EC2NodeClass, trials []*trial) {
	found := finding{uid: nodeClass.UID, generation: nodeClass.Generation, pools: sets.New[string]()}
	for _, t := range trials {
		if t.failed() && t.nodePool != nil {
			found.pools.Insert(t.nodePool.Name)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.byClass[nodeClass.Name] = found
}

func (f *failingPools) forget(nodeClass *awsv1.EC2NodeClass) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.byClass, nodeClass.Name)
}

// FailsFor reports whether a valid class's template fails for any node of a pool. That is not known until this process
// has validated this generation of the class.
func (p *Provider) FailsFor(nodeClass *awsv1.EC2NodeClass, nodePool string) (fails, known bool) {
	p.failingPools.mu.Lock()
	defer p.failingPools.mu.Unlock()
	found, ok := p.failingPools.byClass[nodeClass.Name]
	if !ok || found.uid != nodeClass.UID || found.generation != nodeClass.Generation {
		return false, false
	}
	return found.pools.Has(nodePool), true
}
