package routing

import (
	"context"
	"errors"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	awscache "github.com/aws/karpenter-provider-aws/pkg/cache"
	awsamifamily "github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	"github.com/patrickmn/go-cache"
	"github.com/samber/lo"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
)

// DecorateImages makes the status.amis of a governed class its stable release. Upstream leaves that field as it is on an error.
// newProvider returns a provider like inner, with empty caches.
func (r *Router) DecorateImages(inner awsamifamily.Provider, newProvider func() awsamifamily.Provider) awsamifamily.Provider {
	return &images{Router: r, inner: inner, newProvider: newProvider, bypassed: cache.New(awscache.SSMCacheTTL, time.Hour)}
}

type images struct {
	*Router
	inner       awsamifamily.Provider
	newProvider func() awsamifamily.Provider
	// bypassed holds a provider for each class, by UID, that has been governed while upstream's cache aged. That cache
	// can answer with an image older than the stable release, and flushing it would hurry every other class.
	// The provider has made no call by the time that the class is handed back, and expires after all that upstream had then.
	bypassed *cache.Cache
}

func (d *images) List(ctx context.Context, class *awsv1.EC2NodeClass) (awsamifamily.AMIs, error) {
	if class.Name == "" {
		// Upstream makes up a class to ask whether an image is deprecated.
		return d.inner.List(ctx, class)
	}
	way := d.routeOf(ctx, class)
	if !way.governed {
		return d.upstreamFor(class).List(ctx, class)
	}
	target, err := d.target(ctx, class, way, "")
	if errors.Is(err, release.ErrNoBaseline) {
		return d.upstreamFor(class).List(ctx, class)
	}
	d.bypassed.SetDefault(string(class.UID), d.newProvider())
	if err != nil {
		return nil, d.explain(ctx, class, err)
	}
	amis, err := ami.ToAMIs(target.Images)
	return lo.Map(amis, func(entry awsv1.AMI, _ int) awsamifamily.AMI {
		return awsamifamily.AMI{AmiID: entry.ID, Name: entry.Name, Deprecated: entry.Deprecated, Requirements: scheduling.NewNodeSelectorRequirements(entry.Requirements...)}
	}), err
}

func (d *images) upstreamFor(class *awsv1.EC2NodeClass) awsamifamily.Provider {
	cached, _ := d.bypassed.Get(string(class.UID))
	if provider, ok := cached.(awsamifamily.Provider); ok {
		return provider
	}
	return d.inner
}

// explain gives a selector that upstream finds fault with upstream's condition. Its images never get through.
func (d *images) explain(ctx context.Context, class *awsv1.EC2NodeClass, cause error) error {
	if errors.Is(cause, ErrUnreadable) {
		return cause
	}
	if found, err := d.inner.List(ctx, class); err != nil || len(found) == 0 {
		return err
	}
	return cause
}
