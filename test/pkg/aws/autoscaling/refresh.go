package autoscaling

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/ec2"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

const (
	maxRefreshDelay  = 172800
	refreshRetention = 6 * 7 * 24 * time.Hour
)

type refresh struct {
	types.InstanceRefresh
	group *group
	// launchesFirst is true where MaxHealthyPercentage was given, which is not the same as its default.
	launchesFirst bool
	// total is the number of instances that were marked to be replaced.
	total       int32
	checkpoints []int32
	batch       []*member
	// marked is false until the instances to replace are known, and again when a rollback begins.
	marked bool
	// progressed is when it was last seen not to be blocked, and resumeAt the end of a checkpoint or of baking.
	progressed, resumeAt time.Time
}

func (g *group) activeRefresh() *refresh {
	if r := lo.LastOrEmpty(g.refreshes); r != nil && r.EndTime == nil {
		return r
	}
	return nil
}

func (g *group) refreshHistory() []types.InstanceRefresh {
	history := lo.FilterMap(g.refreshes, func(r *refresh, _ int) (types.InstanceRefresh, bool) {
		return r.InstanceRefresh, g.now().Sub(*r.StartTime) < refreshRetention
	})
	slices.Reverse(history)
	return history
}

// target is what the group launches while the refresh is active.
func (r *refresh) target() source {
	if r.DesiredConfiguration == nil || r.RollbackDetails != nil {
		return r.group.source()
	}
	return source{template: r.DesiredConfiguration.LaunchTemplate, policy: r.DesiredConfiguration.MixedInstancesPolicy}
}

func (g *group) startRefresh(caller wire.Caller, in *sdk.StartInstanceRefreshInput) (*sdk.StartInstanceRefreshOutput, error) {
	if in.Strategy == types.RefreshStrategyReplaceRootVolume {
		return nil, wire.NotSimulated("the strategy " + string(in.Strategy))
	}
	asked := lo.FromPtr(in.Preferences)
	if err := validatePreferences(asked); err != nil {
		return nil, err
	}
	if g.activeRefresh() != nil {
		return nil, wire.Errorf("InstanceRefreshInProgress", "An Instance Refresh is already in progress and blocks the execution of this Instance Refresh.")
	}
	desired, err := g.admitDesired(caller, in.DesiredConfiguration)
	if err != nil {
		return nil, err
	}
	r := &refresh{
		InstanceRefresh: types.InstanceRefresh{
			AutoScalingGroupName: &g.name, InstanceRefreshId: new(wire.NewUUID()), Status: types.InstanceRefreshStatusPending, StartTime: new(g.now()),
			Strategy: types.RefreshStrategyRolling, DesiredConfiguration: desired, Preferences: new(wire.Overlay(g.defaultPreferences(asked), asked)),
		},
		group: g, checkpoints: asked.CheckpointPercentages, progressed: g.now(),
	}
	r.launchesFirst = r.Preferences.MaxHealthyPercentage != nil
	if err := r.validateTarget(); err != nil {
		return nil, err
	}
	g.refreshes = append(g.refreshes, r)
	return &sdk.StartInstanceRefreshOutput{InstanceRefreshId: r.InstanceRefreshId}, nil
}

// admitDesired takes a desired configuration as a whole: what it leaves out of the group's is lost when it succeeds.
func (g *group) admitDesired(caller wire.Caller, desired *types.DesiredConfiguration) (*types.DesiredConfiguration, error) {
	if desired == nil {
		return nil, g.service.authorizeLaunch(caller, g.source())
	}
	subnets, err := g.service.subnets(g.config)
	if err != nil {
		return nil, err
	}
	from, err := g.service.admit(caller, source{template: desired.LaunchTemplate, policy: desired.MixedInstancesPolicy}, subnets[0])
	return &types.DesiredConfiguration{LaunchTemplate: from.template, MixedInstancesPolicy: from.policy}, err
}

func (g *group) defaultPreferences(asked types.RefreshPreferences) types.RefreshPreferences {
	policy := lo.FromPtr(g.config.InstanceMaintenancePolicy)
	return types.RefreshPreferences{
		MinHealthyPercentage: cmp.Or(policy.MinHealthyPercentage, new(int32(90))), MaxHealthyPercentage: policy.MaxHealthyPercentage,
		InstanceWarmup:  cmp.Or(g.config.DefaultInstanceWarmup, g.config.HealthCheckGracePeriod),
		CheckpointDelay: lo.Ternary(len(asked.CheckpointPercentages) > 0, new(int32(3600)), nil),
		SkipMatching:    new(false), AutoRollback: new(false),
		ScaleInProtectedInstances: types.ScaleInProtectedInstancesWait, StandbyInstances: types.StandbyInstancesWait,
	}
}

func validatePreferences(p types.RefreshPreferences) error {
	if p.CheckpointDelay != nil && len(p.CheckpointPercentages) == 0 {
		return invalid("CheckpointDelay requires CheckpointPercentages")
	}
	previous := int32(0)
	for _, percentage := range p.CheckpointPercentages {
		if percentage <= previous || percentage > 100 {
			return invalid("CheckpointPercentages must be unique, ascending, and from 1 to 100")
		}
		previous = percentage
	}
	if len(lo.FromPtr(p.AlarmSpecification).Alarms) > 0 {
		return wire.NotSimulated("CloudWatch alarms")
	}
	return cmp.Or(
		validateHealthyRange(p.MinHealthyPercentage, p.MaxHealthyPercentage),
		within("instanceWarmup", p.InstanceWarmup, 0, math.MaxInt32),
		within("checkpointDelay", p.CheckpointDelay, 0, maxRefreshDelay),
		within("bakeTime", p.BakeTime, 0, maxRefreshDelay),
	)
}

func validateHealthyRange(lowest, highest *int32) error {
	if err := cmp.Or(within("minHealthyPercentage", lowest, 0, 100), within("maxHealthyPercentage", highest, 100, 200)); err != nil {
		return err
	}
	if highest != nil && (lowest == nil || *highest-*lowest > 100) {
		return invalid("MaxHealthyPercentage requires MinHealthyPercentage, and the difference between them cannot be greater than 100")
	}
	return nil
}

func (r *refresh) validateTarget() error {
	s, target := r.group.service, r.target()
	compares := *r.Preferences.SkipMatching || r.DesiredConfiguration != nil
	switch {
	case compares && (s.attributeBased(target) || s.attributeBased(r.group.source())):
		return invalid("An instance refresh with skip matching or a desired configuration is not supported for attribute-based instance type selection")
	case compares && s.usesParameter(target):
		return invalid("An instance refresh with skip matching or a desired configuration is not supported for a launch template that uses a Systems Manager parameter")
	case compares && target.configuration != nil:
		return invalid("Skip matching is not supported for a launch configuration")
	case *r.Preferences.AutoRollback && r.irreversible() != "":
		return invalid("AutoRollback is not supported, because %s", r.irreversible())
	}
	return nil
}

// irreversible says why the refresh cannot be rolled back, if it cannot.
func (r *refresh) irreversible() string {
	saved := r.group.source()
	switch {
	case r.DesiredConfiguration == nil:
		return "the instance refresh has no desired configuration"
	case r.group.service.usesParameter(saved):
		return "the group's launch template uses a Systems Manager parameter"
	case slices.ContainsFunc(saved.templates(), func(t ec2.TemplateReference) bool { return strings.HasPrefix(t.Version, "$") }):
		return "the group uses the $Latest or $Default version of its launch template"
	}
	return ""
}

func (g *group) requireRefresh() (*refresh, error) {
	if r := g.activeRefresh(); r != nil && r.Status != types.InstanceRefreshStatusCancelling {
		return r, nil
	}
	return nil, wire.Errorf("ActiveInstanceRefreshNotFound", "No in progress or pending Instance Refresh found for Auto Scaling group %s", g.name)
}

// cancelRefresh stops whichever refresh is active, whoever started it.
func (g *group) cancelRefresh(_ wire.Caller, in *sdk.CancelInstanceRefreshInput) (*sdk.CancelInstanceRefreshOutput, error) {
	r, err := g.requireRefresh()
	if err != nil {
		return nil, err
	}
	r.setStatus(types.InstanceRefreshStatusCancelling, "")
	if !lo.FromPtrOr(in.WaitForTransitioningInstances, true) {
		r.end(types.InstanceRefreshStatusCancelled, cancelledReason)
	}
	return &sdk.CancelInstanceRefreshOutput{InstanceRefreshId: r.InstanceRefreshId}, nil
}

func (g *group) rollbackRefresh(_ wire.Caller, _ *sdk.RollbackInstanceRefreshInput) (*sdk.RollbackInstanceRefreshOutput, error) {
	r, err := g.requireRefresh()
	if err != nil {
		return nil, err
	}
	if reason := r.irreversible(); reason != "" {
		return nil, wire.Errorf("IrreversibleInstanceRefresh", "The instance refresh cannot be rolled back, because %s", reason)
	}
	if r.RollbackDetails == nil {
		r.rollBack("Rollback initiated by the user.")
	}
	return &sdk.RollbackInstanceRefreshOutput{InstanceRefreshId: r.InstanceRefreshId}, nil
}

func (g *group) describeRefreshes(caller wire.Caller, in *sdk.DescribeInstanceRefreshesInput) (*sdk.DescribeInstanceRefreshesOutput, error) {
	found := lo.Filter(g.refreshHistory(), func(r types.InstanceRefresh, _ int) bool { return among(in.InstanceRefreshIds, *r.InstanceRefreshId) })
	page, next, err := wire.Page(caller, paging(100), found, in.MaxRecords, in.NextToken)
	return &sdk.DescribeInstanceRefreshesOutput{InstanceRefreshes: page, NextToken: next}, err
}
