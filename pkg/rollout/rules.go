package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/workloads"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/schedule"
)

const (
	defaultJoinTimeout  = 10 * time.Minute
	defaultDrainTimeout = 30 * time.Minute
	// maxTimeout is just under the longest that heartbeats can make a hook wait.
	maxTimeout = 8 * time.Hour
	// minInstanceAge is also the least that Auto Scaling takes for an instance's lifetime.
	minInstanceAge = 24 * time.Hour
)

// rules is a binding's spec, parsed and with its defaults.
type rules struct {
	calendar     schedule.Calendar
	replaces     bool
	drains       bool
	maxSurge     intstr.IntOrString
	joinTimeout  time.Duration
	drainTimeout time.Duration
	// maxAge is zero if instances may be of any age.
	maxAge time.Duration
}

// newRules returns usable timeouts even with an error, because instances that wait on our hooks must still be served.
func newRules(spec v1alpha1.NodeGroupBindingSpec) (rules, error) {
	calendar, calendarErr := schedule.NewCalendar(spec.Maintenance)
	if calendarErr != nil {
		calendarErr = fmt.Errorf("maintenance.%w", calendarErr)
	}
	joinTimeout, joinErr := parseTimeout("replace.joinTimeout", spec.Replace.JoinTimeout, defaultJoinTimeout)
	drainTimeout, drainErr := parseTimeout("drain.timeout", spec.Drain.Timeout, defaultDrainTimeout)
	maxAge, ageErr := parseMaxAge(spec.Replace.MaxInstanceAge)
	_, healthErr := workloads.NewRules(lo.FromPtr(spec.Health).Workloads)
	replaces := lo.FromPtrOr(spec.Replace.Enabled, true)
	return rules{
		calendar:     calendar,
		replaces:     replaces,
		drains:       replaces && !spec.DryRun && spec.Drain.By != v1alpha1.DrainByExternal,
		maxSurge:     intstr.Parse(new(lo.FromPtrOr(spec.Replace.MaxSurge, intstr.FromInt32(1))).String()), // "2" is 2.
		joinTimeout:  joinTimeout,
		drainTimeout: drainTimeout,
		maxAge:       maxAge,
	}, cmp.Or(spec.Unreadable.Err(), calendarErr, joinErr, drainErr, ageErr, healthErr)
}

func parseTimeout(field string, value v1alpha1.Duration, fallback time.Duration) (time.Duration, error) {
	timeout, err := value.Parse()
	switch {
	case value == "":
		return fallback, nil
	case err != nil:
	case timeout < time.Second:
		err = errors.New("it would leave no time to wait; write a duration like 10m")
	case timeout > maxTimeout:
		err = errors.New("a lifecycle hook cannot wait that long; write 8h or less")
	default:
		return timeout, nil
	}
	return fallback, fmt.Errorf("%s is %q: %w", field, value, err)
}

func parseMaxAge(value v1alpha1.Duration) (time.Duration, error) {
	age, err := value.Parse()
	if err == nil && value != "" && age < minInstanceAge {
		err = errors.New("the group would never stop replacing its instances; write 1d or more")
	}
	if err != nil {
		return 0, fmt.Errorf("replace.maxInstanceAge is %q: %w", value, err)
	}
	return age, nil
}

// surge is how many instances maxSurge lets a group of this size replace at once.
func (r rules) surge(size int32) int {
	surge, _ := intstr.GetScaledValueFromIntOrPercent(&r.maxSurge, int(size), true) // The schema has checked the form.
	return max(1, surge)
}
