package routing

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"sync"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/patrickmn/go-cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// resolveInterval is how often upstream looks up a class's subnets.
const resolveInterval = time.Minute

// Specs finds the status that a class would have with a spec that it no longer holds.
type Specs struct {
	Clock clock.PassiveClock
	// CABundle is part of upstream's hash of a class.
	CABundle *string
	// Resolvers are the parts of upstream's nodeclass controller that look things up. They write only to the class that they are given.
	Resolvers []reconcile.TypedReconciler[*awsv1.EC2NodeClass]
	// KeepProfile keeps upstream from collecting an instance profile for a while.
	KeepProfile func(name string)

	mu sync.Mutex
	// resolved holds a resolution for each class and spec.
	resolved *cache.Cache
}

type resolution struct {
	status awsv1.EC2NodeClassStatus
	at     time.Time
}

// resolve replaces a class's status. Like upstream, it keeps the last answer while AWS gives none.
func (s *Specs) resolve(ctx context.Context, class *awsv1.EC2NodeClass, digest, instanceProfile string) error {
	if len(s.Resolvers) == 0 {
		return errors.New("this operator was built without support for staged edits")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resolved == nil {
		s.resolved = cache.New(time.Hour, time.Hour)
	}
	// Upstream caches its lookups by UID and generation, so each spec needs a generation that no real one has.
	class.Generation = -1 - int64(crc32.ChecksumIEEE([]byte(digest)))
	key := string(class.UID) + "/" + digest
	cached, _ := s.resolved.Get(key)
	last, known := cached.(resolution)
	if !known || s.Clock.Since(last.at) >= resolveInterval {
		// If that profile has gone, or has another role, upstream makes a new one.
		class.Status = awsv1.EC2NodeClassStatus{InstanceProfile: cmp.Or(last.status.InstanceProfile, instanceProfile, class.Status.InstanceProfile)}
		switch err := s.lookUp(ctx, class); {
		case err == nil:
			last.status = class.Status
		case !known:
			return err
		default:
			log.FromContext(ctx).WithValues("EC2NodeClass", class.Name).Error(err, "failed resolving the spec of a revision, using the last answer")
		}
		last.at = s.Clock.Now()
		s.resolved.SetDefault(key, last)
		s.KeepProfile(last.status.InstanceProfile)
	}
	class.Status = *last.status.DeepCopy()
	return nil
}

func (s *Specs) lookUp(ctx context.Context, class *awsv1.EC2NodeClass) error {
	for _, resolver := range s.Resolvers {
		if _, err := resolver.Reconcile(ctx, class); err != nil {
			return err
		}
	}
	// A revision has its own images, and was validated before any node got it.
	class.StatusConditions().SetTrue(awsv1.ConditionTypeAMIsReady)
	class.StatusConditions().SetTrue(awsv1.ConditionTypeValidationSucceeded)
	return nil
}
