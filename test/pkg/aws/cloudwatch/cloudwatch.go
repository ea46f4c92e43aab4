// Package cloudwatch simulates CloudWatch's alarms. They have no metrics: a test sets their states.
package cloudwatch

import (
	"maps"
	"slices"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

const maxAlarmNames = 100

// Service holds the account's alarms.
type Service struct {
	now    func() time.Time
	mu     sync.Mutex
	alarms map[string]alarm
}

type alarm struct {
	kind    types.AlarmType
	state   types.StateValue
	updated time.Time
}

// New returns a service without alarms.
func New(now func() time.Time) *Service {
	return &Service{now: now, alarms: map[string]alarm{}}
}

// API returns the service's operations.
func (s *Service) API() wire.API {
	return wire.API{Name: "cloudwatch", SigningName: "monitoring", Protocol: wire.CBOR(), Operations: map[string]wire.Operation{
		"DescribeAlarms": wire.Locked(&s.mu, s.describeAlarms),
	}}
}

// SetAlarm creates a metric alarm, or changes its state.
func (s *Service) SetAlarm(name string, state types.StateValue) {
	s.set(name, types.AlarmTypeMetricAlarm, state)
}

// SetCompositeAlarm creates a composite alarm, or changes its state.
func (s *Service) SetCompositeAlarm(name string, state types.StateValue) {
	s.set(name, types.AlarmTypeCompositeAlarm, state)
}

// DeleteAlarm removes an alarm of either kind.
func (s *Service) DeleteAlarm(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.alarms, name)
}

func (s *Service) set(name string, kind types.AlarmType, state types.StateValue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.alarms[name] = alarm{kind, state, s.now()}
}

// describeAlarms leaves out a name that does not exist, and composite alarms unless they are asked for.
func (s *Service) describeAlarms(caller wire.Caller, in *sdk.DescribeAlarmsInput) (*sdk.DescribeAlarmsOutput, error) {
	if err := wire.Refuse(in, "ActionPrefix", "AlarmNamePrefix", "ChildrenOfAlarmName", "ParentsOfAlarmName", "StateValue"); err != nil {
		return nil, err
	}
	if len(in.AlarmNames) > maxAlarmNames {
		return nil, wire.Errorf("ValidationError", "Value at 'alarmNames' failed to satisfy constraint: Member must have length less than or equal to %d", maxAlarmNames)
	}
	kinds := lo.CoalesceSliceOrEmpty(in.AlarmTypes, []types.AlarmType{types.AlarmTypeMetricAlarm})
	names := lo.Filter(slices.Sorted(maps.Keys(s.alarms)), func(name string, _ int) bool {
		return slices.Contains(kinds, s.alarms[name].kind) && (len(in.AlarmNames) == 0 || slices.Contains(in.AlarmNames, name))
	})
	paging := wire.Paging{Min: 1, Max: 100, Default: 50, SizeCode: "ValidationError", TokenCode: "InvalidNextToken"}
	page, next, err := wire.Page(caller, paging, names, in.MaxRecords, in.NextToken)
	out := &sdk.DescribeAlarmsOutput{NextToken: next}
	for _, name := range page {
		a, arn := s.alarms[name], wire.ARN("cloudwatch", "alarm:"+name)
		if a.kind == types.AlarmTypeCompositeAlarm {
			out.CompositeAlarms = append(out.CompositeAlarms, types.CompositeAlarm{AlarmName: &name, AlarmArn: &arn, StateValue: a.state, StateUpdatedTimestamp: &a.updated})
		} else {
			out.MetricAlarms = append(out.MetricAlarms, types.MetricAlarm{AlarmName: &name, AlarmArn: &arn, StateValue: a.state, StateUpdatedTimestamp: &a.updated})
		}
	}
	return out, err
}
