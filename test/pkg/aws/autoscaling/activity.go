package autoscaling

import (
	"cmp"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

func (g *group) beginActivity(description, cause string) *types.Activity {
	activity := &types.Activity{
		ActivityId: new(wire.NewUUID()), AutoScalingGroupName: &g.name, AutoScalingGroupARN: g.config.AutoScalingGroupARN,
		Description: &description, Cause: new("At " + wire.FormatTime(g.now()) + " " + cause + "."),
		StartTime: new(g.now()), StatusCode: types.ScalingActivityStatusCodeInProgress, Progress: new(int32(0)),
	}
	g.activities = append(g.activities, activity)
	return activity
}

func (g *group) endActivity(activity *types.Activity, status types.ScalingActivityStatusCode, message string) {
	if activity.EndTime == nil {
		activity.StatusCode, activity.StatusMessage = status, lo.EmptyableToPtr(message)
		activity.EndTime, activity.Progress = new(g.now()), new(int32(100))
	}
}

// recordActivity notes something that took no time, and failed if there is an error.
func (g *group) recordActivity(description, cause string, err error) types.Activity {
	activity := g.beginActivity(description, cause)
	if err != nil {
		g.endActivity(activity, types.ScalingActivityStatusCodeFailed, wire.AsError(err).Message)
	}
	g.endActivity(activity, types.ScalingActivityStatusCodeSuccessful, "")
	return *activity
}

func (s *Service) describeActivities(caller wire.Caller, in *sdk.DescribeScalingActivitiesInput) (*sdk.DescribeScalingActivitiesOutput, error) {
	groups, err := s.findOrAll(in.AutoScalingGroupName)
	if err = cmp.Or(err, wire.Refuse(in, "Filters", "IncludeDeletedGroups"), atMost("activity ids", in.ActivityIds, 50)); err != nil {
		return nil, err
	}
	activities := lo.FlatMap(groups, func(g *group, _ int) []*types.Activity { return g.activities })
	activities = lo.Filter(activities, func(a *types.Activity, _ int) bool { return among(in.ActivityIds, *a.ActivityId) })
	slices.SortStableFunc(activities, func(a, b *types.Activity) int { return a.StartTime.Compare(*b.StartTime) })
	slices.Reverse(activities)
	pages := paging(100)
	pages.Default = pages.Max
	page, next, err := wire.Page(caller, pages, activities, in.MaxRecords, in.NextToken)
	return &sdk.DescribeScalingActivitiesOutput{Activities: lo.FromSlicePtr(page), NextToken: next}, err
}
