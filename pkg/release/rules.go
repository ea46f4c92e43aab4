package release

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/schedule"
)

const (
	defaultJoinTimeout    = 10 * time.Minute
	defaultMaxFailedNodes = 2
)

// Rules are a parsed AMIPolicySpec. Invalid ones advance nothing, but still roll back.
type Rules struct {
	spec v1alpha1.AMIPolicySpec
	err  error

	minimumAge     time.Duration
	joinTimeout    time.Duration
	maxFailedNodes int
	stages         []stage
	calendar       schedule.Calendar
}

type stage struct {
	name     string
	selector labels.Selector
	soak     time.Duration
	minNodes int
}

// NewRules parses a spec.
func NewRules(spec v1alpha1.AMIPolicySpec) Rules {
	r := Rules{spec: spec, joinTimeout: defaultJoinTimeout, maxFailedNodes: int(cmp.Or(spec.Health.MaxFailedNodes, defaultMaxFailedNodes))}
	_, err := metav1.LabelSelectorAsSelector(&spec.NodeClassSelector)
	r.check("nodeClassSelector", err)
	r.minimumAge, err = spec.MinimumAge.Parse()
	r.check("minimumAge", err)
	r.calendar, err = schedule.NewCalendar(spec.Maintenance)
	r.check("maintenance", err)

	timeout, err := spec.Health.JoinTimeout.Parse()
	if err == nil && timeout == 0 && spec.Health.JoinTimeout != "" {
		err = errors.New("no node joins in no time; write a duration like 10m")
	}
	r.check("health.joinTimeout", err)
	r.joinTimeout = cmp.Or(timeout, defaultJoinTimeout)

	for i, s := range spec.Stages {
		selector, err := metav1.LabelSelectorAsSelector(&s.NodePoolSelector)
		r.check(fmt.Sprintf("stages[%d].nodePoolSelector", i), err)
		if err != nil {
			selector = labels.Nothing()
		}
		soak, err := s.Soak.Parse()
		r.check(fmt.Sprintf("stages[%d].soak", i), err)
		r.stages = append(r.stages, stage{name: s.Name, selector: selector, soak: soak, minNodes: max(int(s.MinNodes), 1)})
	}
	return r
}

func (r *Rules) check(field string, err error) {
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("%s: %w", field, err)
	}
}

// Err names the first field that is invalid.
func (r Rules) Err() error { return r.err }

func (r Rules) stageNamed(name string) (stage, bool) {
	i := slices.IndexFunc(r.stages, func(s stage) bool { return s.name == name })
	if i < 0 {
		return stage{}, false
	}
	return r.stages[i], true
}

// stageOf gives a pool to one stage only, so that the nodes of an early stage cannot pass a later one.
func (r Rules) stageOf(pool NodePool) (name string, staged bool) {
	i := slices.IndexFunc(r.stages, func(s stage) bool { return s.selector.Matches(labels.Set(pool.Labels)) })
	if i < 0 {
		return "", false
	}
	return r.stages[i].name, true
}
