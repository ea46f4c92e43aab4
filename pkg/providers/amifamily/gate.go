package amifamily

import (
	"context"
	"errors"
	"fmt"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	awsamifamily "github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	"github.com/patrickmn/go-cache"
	"github.com/samber/lo"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/governance"
)

// ErrUnreadable says that a class is marked as governed, and the policies cannot be read.
var ErrUnreadable = errors.New("its AMIPolicy cannot be read")

// Allowed returns the images that a policy lets a pool of a class launch. With no pool, they are the stable release.
func Allowed(ctx context.Context, store v1alpha1.Store[*v1alpha1.AMIPolicy], class *awsv1.EC2NodeClass, nodePool string) (amis []awsv1.AMI, governed bool, err error) {
	policies, err := store.List(ctx)
	if err != nil {
		if _, marked := governance.Governor(class, v1alpha1.AMIPolicyKind); !marked {
			return nil, false, nil
		}
		return nil, true, fmt.Errorf("holding EC2NodeClass %s because %w, %w", class.Name, ErrUnreadable, err)
	}
	policy, governed := release.Governor(policies, class)
	if !governed {
		return nil, false, nil
	}
	amis, err = release.Launchable(policy, class, nodePool)
	return amis, true, err
}

// Decorate makes the status.amis of a governed class its stable release. Upstream leaves that field as it is on an error.
func Decorate(inner awsamifamily.Provider, policies v1alpha1.Store[*v1alpha1.AMIPolicy]) awsamifamily.Provider {
	return &decorator{inner: inner, policies: policies, answered: cache.New(time.Hour, time.Hour)}
}

type decorator struct {
	inner    awsamifamily.Provider
	policies v1alpha1.Store[*v1alpha1.AMIPolicy]
	// answered holds, by UID, the selection that a governed class's status.amis was last known to answer.
	answered *cache.Cache
}

func (d *decorator) List(ctx context.Context, class *awsv1.EC2NodeClass) (awsamifamily.AMIs, error) {
	if class.Name == "" {
		// Upstream makes up a class to ask whether an image is deprecated.
		return d.inner.List(ctx, class)
	}
	amis, governed, err := Allowed(ctx, d.policies, class, "")
	switch {
	case !governed || errors.Is(err, release.ErrNoBaseline):
		return d.inner.List(ctx, class)
	case errors.Is(err, ErrUnreadable):
		if !d.stillAnswers(class) {
			return nil, err
		}
		amis = class.Status.AMIs
	case err != nil:
		// A selector that upstream finds fault with gets upstream's condition. Its images never get through.
		if found, upstreamErr := d.inner.List(ctx, class); upstreamErr != nil || len(found) == 0 {
			return nil, upstreamErr
		}
		return nil, err
	}
	d.answered.SetDefault(string(class.UID), ami.SelectionOf(class, ""))
	return lo.Map(amis, func(entry awsv1.AMI, _ int) awsamifamily.AMI {
		return awsamifamily.AMI{AmiID: entry.ID, Name: entry.Name, Deprecated: entry.Deprecated, Requirements: scheduling.NewNodeSelectorRequirements(entry.Requirements...)}
	}), nil
}

// stillAnswers is false if the selector may have been edited: the old images could then be of another family.
func (d *decorator) stillAnswers(class *awsv1.EC2NodeClass) bool {
	selection, known := d.answered.Get(string(class.UID))
	return ami.Resolved(class) || (known && selection == ami.SelectionOf(class, ""))
}
