// Package cloudwatch measures by the states of alarms.
package cloudwatch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/smithy-go"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Source reads a set of alarms.
type Source struct {
	names []string
	api   sdk.DescribeAlarmsAPIClient
}

// New makes no request.
func New(check v1alpha1.CloudWatchCheck, api sdk.DescribeAlarmsAPIClient) Source {
	return Source{lo.Uniq(check.AlarmNames), api}
}

// Measure fails if any alarm is in ALARM, and passes if all are OK.
func (s Source) Measure(ctx context.Context, _ measurement.Nodes) measurement.Result {
	states, err := s.states(ctx)
	if err != nil {
		return measurement.Unknown("%s", explain(err))
	}
	in := lo.GroupBy(s.names, func(name string) types.StateValue { return states[name] })
	switch {
	case len(in[types.StateValueAlarm]) > 0:
		return measurement.Failed("CloudWatch reports ALARM for %s", list(in[types.StateValueAlarm]))
	case len(in[""]) > 0:
		return measurement.Unknown(`CloudWatch has no alarm %s in the controller's account and region; check the name, and for a composite alarm allow cloudwatch:DescribeAlarms on "*"`, list(in[""]))
	case len(in[types.StateValueOk]) < len(s.names):
		return measurement.Unknown("CloudWatch reports INSUFFICIENT_DATA for %s; check its metric, or how it treats missing data", list(lo.Without(s.names, in[types.StateValueOk]...)))
	}
	return measurement.Passed()
}

func (s Source) states(ctx context.Context) (map[string]types.StateValue, error) {
	states := map[string]types.StateValue{}
	pages := sdk.NewDescribeAlarmsPaginator(s.api, &sdk.DescribeAlarmsInput{
		AlarmNames: s.names, AlarmTypes: []types.AlarmType{types.AlarmTypeMetricAlarm, types.AlarmTypeCompositeAlarm},
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, alarm := range page.MetricAlarms {
			states[lo.FromPtr(alarm.AlarmName)] = alarm.StateValue
		}
		for _, alarm := range page.CompositeAlarms {
			states[lo.FromPtr(alarm.AlarmName)] = alarm.StateValue
		}
	}
	return states, nil
}

// explain keeps only the code, since the rest of an SDK error differs with each request.
func explain(err error) string {
	refusal, ok := errors.AsType[smithy.APIError](err)
	switch {
	case !ok:
		return "CloudWatch did not answer; check that the controller can reach its endpoint"
	case strings.HasPrefix(refusal.ErrorCode(), "AccessDenied"):
		return "the controller may not read alarms; allow cloudwatch:DescribeAlarms in its IAM role"
	}
	return fmt.Sprintf("CloudWatch answered %.60q; the next measurement tries again", refusal.ErrorCode())
}

func list(names []string) string {
	const shown = 3
	text := strings.Join(lo.Map(lo.Slice(names, 0, shown), func(name string, _ int) string { return fmt.Sprintf("%q", name) }), ", ")
	return text + lo.Ternary(len(names) > shown, fmt.Sprintf(" and %d more", len(names)-shown), "")
}
