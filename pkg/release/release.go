// Package release keeps the names of the first release for the programs that use them. The code is under internal.
package release

import (
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/ami"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/release"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/staging"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

type (
	Event       = release.Event
	Facts       = ami.Facts
	Lookup      = ami.Lookup
	Node        = health.Node
	NodePool    = staging.NodePool
	NodeState   = health.NodeState
	Observation = release.Observation
	Result      = release.Result
	Rules       = release.Rules
)

const (
	NodeUnregistered  = health.NodeUnregistered
	NodeUninitialized = health.NodeUninitialized
	NodeReady         = health.NodeReady
	NodeNotReady      = health.NodeNotReady
	NodeDisrupted     = health.NodeDisrupted
)

var ErrNoBaseline = release.ErrNoBaseline

func AnyMatches(patterns []v1alpha1.ImagePattern, images []v1alpha1.Image) bool {
	return ami.AnyMatches(patterns, images)
}

func Describe(images []v1alpha1.Image) string { return ami.Describe(images) }

func FromAMIs(amis []awsv1.AMI) []v1alpha1.Image { return ami.FromAMIs(amis) }

func MissingVariants(before, after []v1alpha1.Image) []v1alpha1.Image {
	return ami.MissingVariants(before, after)
}

func Name(images []v1alpha1.Image) string { return ami.Name(images) }

func Newer(a, b []v1alpha1.Image) bool { return ami.Newer(a, b) }

func Resolved(class *awsv1.EC2NodeClass) bool { return ami.Resolved(class) }

func SelectionOf(class *awsv1.EC2NodeClass, kubernetesVersion string) v1alpha1.ImageSelection {
	return ami.SelectionOf(class, kubernetesVersion)
}

func ClearedForNodeGroups(policies []*v1alpha1.AMIPolicy, class *awsv1.EC2NodeClass) (cleared bool, why string) {
	return release.ClearedForNodeGroups(policies, class)
}

func Fallback(rollout v1alpha1.Rollout, blocked []v1alpha1.ImagePattern) *v1alpha1.Release {
	return release.Fallback(rollout, blocked)
}

func Governor(policies []*v1alpha1.AMIPolicy, class *awsv1.EC2NodeClass) (*v1alpha1.AMIPolicy, bool) {
	return release.Governor(policies, class)
}

func Known(rollout *v1alpha1.Rollout) []*v1alpha1.Release { return release.Known(rollout) }

func Launchable(policy *v1alpha1.AMIPolicy, class *awsv1.EC2NodeClass, nodePool string) ([]awsv1.AMI, error) {
	return release.Launchable(policy, class, nodePool)
}

func NewRules(spec v1alpha1.AMIPolicySpec) Rules { return release.NewRules(spec) }

func Plan(saved v1alpha1.Rollout, rules Rules, seen Observation, now time.Time) Result {
	return release.Plan(saved, rules, seen, now)
}

func Rerouted(before, after *v1alpha1.AMIPolicy) []string { return release.Rerouted(before, after) }

func RolloutOf(policy *v1alpha1.AMIPolicy, class *awsv1.EC2NodeClass) *v1alpha1.Rollout {
	return release.RolloutOf(policy, class)
}

func Seed(class *awsv1.EC2NodeClass, selection v1alpha1.ImageSelection, siblings []v1alpha1.Rollout, now time.Time) (v1alpha1.Rollout, bool) {
	return release.Seed(class, selection, siblings, now)
}

func Selects(policy *v1alpha1.AMIPolicy, class *awsv1.EC2NodeClass) bool {
	return release.Selects(policy, class)
}

func Troubled(reason v1alpha1.RolloutReason) bool { return release.Troubled(reason) }
