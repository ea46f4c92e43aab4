package drift

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/schedule"
)

// The CRD has the same defaults. These serve an object that has not been through the API server.
const (
	defaultMaxNodes    = "20%"
	defaultGracePeriod = "5m"
	defaultTurnTimeout = "1h"
)

// Policy is a DriftPolicy, parsed.
type Policy struct {
	Name string
	// Invalid says what is wrong with the spec. An invalid policy holds its pools closed, and starts nothing.
	Invalid error

	created     time.Time
	selector    labels.Selector
	maintenance schedule.Calendar
	cordon      *cordonRule
	force       *forceRule
	maxNodeAge  time.Duration
	sequence    *sequenceRule
}

type cordonRule struct {
	mode     v1alpha1.CordonMode
	maxNodes int
	percent  bool
}

type forceRule struct {
	after, gracePeriod time.Duration
	// calendar has the windows in which a node may be forced, and freezes has only the freezes.
	calendar, freezes schedule.Calendar
	ignoreBudgets     bool
}

// NewPolicy parses one DriftPolicy.
func NewPolicy(object *v1alpha1.DriftPolicy) *Policy {
	p := &Policy{Name: object.Name, created: object.CreationTimestamp.Time}
	var selectorErr, maintenanceErr, cordonErr, forceErr, ageErr, sequenceErr error
	p.selector, selectorErr = parseSelector(object.Spec.NodePoolSelector)
	p.maintenance, maintenanceErr = schedule.NewCalendar(object.Spec.Maintenance)
	p.cordon, cordonErr = parseCordon(object.Spec.Cordon)
	p.force, forceErr = parseForce(object.Spec.Force, lo.FromPtr(object.Spec.Maintenance))
	p.maxNodeAge, ageErr = parseAtLeastAMinute(object.Spec.MaxNodeAge)
	p.sequence, sequenceErr = parseSequence(object.Spec.Sequence)
	p.Invalid = cmp.Or(
		object.Spec.Unreadable.Err(),
		within("nodePoolSelector: ", selectorErr), within("maintenance.", maintenanceErr), within("cordon.", cordonErr), within("force.", forceErr),
		within("maxNodeAge: ", ageErr), within("sequence.", sequenceErr),
	)
	return p
}

// Selects reports whether the policy selects a NodePool, whether or not it governs it.
func (p *Policy) Selects(nodePool metav1.Object) bool {
	return p.selector.Matches(labels.Set(nodePool.GetLabels()))
}

// Open reports whether a replacement may start.
func (p *Policy) Open(now time.Time) bool {
	return p.Invalid == nil && p.maintenance.Open(now)
}

// Admits reports whether the policy lets a node's replacement start. Budgets and pauses are the pool's affair.
func (p *Policy) Admits(node Node, now time.Time) bool {
	return p.openFor(node, now) && p.inTurn(node)
}

func (p *Policy) openFor(node Node, now time.Time) bool {
	return p.Invalid == nil && (node.UrgentUntil.After(now) || p.maintenance.Open(now))
}

// Maintenance says whether a replacement may start, and until when that is so.
func (p *Policy) Maintenance(now time.Time) schedule.State {
	if p.Invalid != nil {
		return schedule.State{}
	}
	return p.maintenance.At(now)
}

// NextWindow returns when maintenance next opens, or zero if it never does.
func (p *Policy) NextWindow(now time.Time) time.Time {
	return p.WindowAfter(p.Maintenance(now))
}

// WindowAfter is NextWindow for a caller that has the present state, which can be slow to work out.
func (p *Policy) WindowAfter(state schedule.State) time.Time {
	if state.Open && !state.Until.IsZero() && !p.maintenance.Open(state.Until) {
		state = p.Maintenance(state.Until)
	}
	return lo.Ternary(state.Open, time.Time{}, state.Until)
}

// Owner is how a cordon names the policy.
func (p *Policy) Owner() string {
	return v1alpha1.DriftPolicyKind + "/" + p.Name
}

// parseSelector leaves out the terms that it cannot read, so that an invalid policy holds every pool it may have meant.
func parseSelector(spec metav1.LabelSelector) (labels.Selector, error) {
	terms := slices.Clone(spec.MatchExpressions)
	for _, key := range slices.Sorted(slices.Values(lo.Keys(spec.MatchLabels))) {
		terms = append(terms, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{spec.MatchLabels[key]}})
	}
	selector := labels.NewSelector()
	var firstErr error
	for _, term := range terms {
		parsed, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{term}})
		if err != nil {
			firstErr = cmp.Or(firstErr, fmt.Errorf("the term for %s is invalid, %.512s", quote(term.Key), err.Error()))
			continue
		}
		requirements, _ := parsed.Requirements()
		selector = selector.Add(requirements...)
	}
	return selector, firstErr
}

func parseCordon(spec *v1alpha1.DriftCordon) (*cordonRule, error) {
	if spec == nil {
		return nil, nil
	}
	limit := lo.FromPtrOr(spec.MaxNodes, intstr.FromString(defaultMaxNodes))
	digits, percent := strings.CutSuffix(strings.TrimSpace(limit.String()), "%")
	maxNodes, err := strconv.Atoi(strings.TrimSpace(digits))
	if err != nil || maxNodes < 0 || (percent && maxNodes > 100) {
		return nil, fmt.Errorf("maxNodes: %s is not a limit; write a number of nodes like 3, or a whole percentage up to 100%% like 20%%", quote(limit.String()))
	}
	return &cordonRule{mode: cmp.Or(spec.Mode, v1alpha1.CordonModeNoSchedule), maxNodes: maxNodes, percent: percent}, nil
}

func parseForce(spec *v1alpha1.DriftForce, maintenance v1alpha1.Maintenance) (*forceRule, error) {
	if spec == nil {
		return nil, nil
	}
	if spec.After == "" && len(spec.Windows) == 0 {
		return nil, errors.New("after: write it, like 24h, or write windows, to say when nodes may be forced")
	}
	if len(spec.Windows) > 0 {
		maintenance.Windows = spec.Windows
	}
	rule := &forceRule{ignoreBudgets: spec.IgnorePodDisruptionBudgets}
	var afterErr, graceErr, calendarErr, freezesErr error
	rule.after, afterErr = spec.After.Parse()
	rule.gracePeriod, graceErr = cmp.Or(spec.GracePeriod, defaultGracePeriod).Parse()
	rule.calendar, calendarErr = schedule.NewCalendar(&maintenance)
	rule.freezes, freezesErr = schedule.NewCalendar(&v1alpha1.Maintenance{Freezes: maintenance.Freezes})
	return rule, cmp.Or(within("after: ", afterErr), within("gracePeriod: ", graceErr), calendarErr, freezesErr)
}

func parseSequence(spec *v1alpha1.DriftSequence) (*sequenceRule, error) {
	if spec == nil {
		return nil, nil
	}
	if len(validation.IsQualifiedName(spec.Label)) > 0 {
		return nil, fmt.Errorf("label: %s is not the key of a label; write one like topology.kubernetes.io/zone", quote(spec.Label))
	}
	pause, pauseErr := spec.Pause.Parse()
	timeout, timeoutErr := parseAtLeastAMinute(cmp.Or(spec.Timeout, defaultTurnTimeout))
	return &sequenceRule{label: spec.Label, pause: pause, timeout: timeout}, cmp.Or(within("pause: ", pauseErr), within("timeout: ", timeoutErr))
}

func parseAtLeastAMinute(spec v1alpha1.Duration) (time.Duration, error) {
	duration, err := spec.Parse()
	if err == nil && spec != "" && duration < time.Minute {
		return 0, fmt.Errorf("%s is less than a node needs to start; write at least 1m", quote(string(spec)))
	}
	return duration, err
}

// within puts the path of a field before its error.
func within(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s%w", path, err)
}
