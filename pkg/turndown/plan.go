// Package turndown decides how a TurndownSchedule goes to sleep and wakes. It does no I/O.
//
// Each plan is a status and the steps that follow from it. The caller saves the status first, and may die before or
// between the steps: the next plan starts from what it then observes.
package turndown

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/report"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drain"
)

// Plan is what to record, and then what to do.
type Plan struct {
	Status v1alpha1.TurndownScheduleStatus
	Steps  []Step
	// Alerts are worth a Warning event.
	Alerts []Note
	// Again is set when the plan waits only for its own status to be saved.
	Again bool
	// Changing is set while it waits for something that takes seconds, and Held for something that may take many minutes.
	Changing, Held bool
	// NodesRemaining counts the selected nodes that are up, kept ones included.
	NodesRemaining int
}

// Note is the reason and message of an event.
type Note struct {
	Reason, Message string
}

// wait is what a schedule is doing or waiting for.
type wait = report.Wait[string]

// Owes reports whether the schedule has anything left to undo, and so must not go away.
func (p Plan) Owes() bool {
	return len(p.Status.NodePools)+len(p.Status.NodeGroups)+len(p.Steps) > 0
}

type planner struct {
	Observation
	Plan
	targets

	timetable    Timetable
	drainTimeout time.Duration
	// refusal is why the schedule is treated as awake, whatever the time.
	refusal *wait
	// wakeAt is set exactly when the schedule should be asleep.
	wakeAt time.Time

	nodesByName, nodesByInstance map[string]*corev1.Node
	essentials                   []essential
	// cordoned names the nodes that are to stay cordoned. The schedule's cordons come off all others.
	cordoned sets.Set[string]
}

// Decide returns the next plan for a schedule.
func Decide(o Observation) Plan {
	p := newPlanner(o)
	p.readSpec()
	p.adoptWakeActions()
	p.readClock()
	waking := p.wake()
	var sleeping *wait
	if p.shouldSleep() {
		sleeping = p.sleep()
	}
	p.renewPauses()
	p.releaseCordons()
	p.summarize(sleeping, waking)
	return p.Plan
}

func newPlanner(o Observation) *planner {
	p := &planner{
		Observation:     o,
		Plan:            Plan{Status: *o.Schedule.Status.DeepCopy()},
		nodesByName:     map[string]*corev1.Node{},
		nodesByInstance: map[string]*corev1.Node{},
		essentials:      findEssentials(o),
		cordoned:        sets.New[string](),
	}
	for _, node := range o.Nodes {
		p.nodesByName[node.Name] = node
		if id := instanceOf(node); id != "" {
			p.nodesByInstance[id] = node
		}
	}
	return p
}

func (p *planner) readSpec() {
	var err error
	if p.timetable, p.drainTimeout, err = parse(p.Schedule.Spec, p.Now); err != nil {
		p.refusal = report.Waiting(v1alpha1.ReasonInvalidSpec, "%s", err)
		return
	}
	p.targets = selectTargets(p.Observation)
	p.refusal = p.checkStranding()
}

func parse(spec v1alpha1.TurndownScheduleSpec, now time.Time) (Timetable, time.Duration, error) {
	timetable, timetableErr := NewTimetable(spec, now)
	drainTimeout, timeoutErr := spec.DrainTimeout.Parse()
	_, selectorErr := metav1.LabelSelectorAsSelector(spec.NodePoolSelector)
	return timetable, drainTimeout, errors.Join(timetableErr, inField("drainTimeout", timeoutErr), inField("nodePoolSelector", selectorErr))
}

func inField(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, err)
}

// readClock settles whether the schedule should be asleep, and until when.
func (p *planner) readClock() {
	status := &p.Status
	status.NextTransition = nil
	if until := status.WokenEarlyUntil; until != nil && (!until.After(p.Now) || p.edited()) {
		status.WokenEarlyUntil = nil
	}
	if p.refusal != nil || p.Schedule.DeletionTimestamp != nil {
		return
	}
	if g, back := p.groupBackEarly(); back && p.timetable.Asleep(p.Now) {
		if due := recordOf(status, g.NodeGroupReference).WakeActionAt; due != nil && !due.After(p.Now) {
			// Its own action woke it, and the night has been made longer since that was placed. Sleep starts over.
			status.HandedOverAt, status.DrainStartedAt = nil, nil
		} else {
			status.WokenEarlyUntil = new(kube.Stamp(p.timetable.Next(p.Now)))
			p.alert(ReasonWokenEarly, "%s came back before its time, so everything wakes and stays up", g.NodeGroupReference)
		}
	}
	if status.WokenEarlyUntil != nil {
		p.timetable = p.timetable.awakeUntil(status.WokenEarlyUntil.Time)
	}
	next := p.timetable.Next(p.Now)
	status.NextTransition = &v1alpha1.TurndownTransition{State: v1alpha1.TurndownStateAsleep, Time: *new(kube.Stamp(next))}
	if p.timetable.Asleep(p.Now) {
		status.NextTransition.State = v1alpha1.TurndownStateAwake
		if !p.Schedule.Spec.DryRun {
			p.wakeAt = next
		}
	}
}

// edited reports a wish that is newer than the status. Deletion raises the generation too, and may be half of a replacement.
func (p *planner) edited() bool {
	return p.Status.ObservedGeneration != p.Schedule.Generation && p.Schedule.DeletionTimestamp == nil
}

func (p *planner) shouldSleep() bool { return !p.wakeAt.IsZero() }

func (p *planner) do(step Step) { p.Steps = append(p.Steps, step) }

func (p *planner) alert(reason, format string, args ...any) {
	if alert := (Note{Reason: reason, Message: fmt.Sprintf(format, args...)}); !slices.Contains(p.Alerts, alert) {
		p.Alerts = append(p.Alerts, alert)
	}
}

// releaseCordons needs nothing from AWS, so that a cordon can never be what keeps the controller from reaching it.
func (p *planner) releaseCordons() {
	// A Node outlives its instance by a moment, and must take no pods meanwhile.
	leaving, staying := sets.New[string](), sets.New[string]()
	for _, g := range p.Groups {
		for _, instance := range g.Instances {
			if instance.State.Leaving() {
				leaving.Insert(instance.ID)
			} else {
				staying.Insert(instance.ID)
			}
		}
	}
	// While sleep is going well, a cordoned node that is in no group has gone, or AWS did not answer.
	keepWhenInDoubt := p.shouldSleep() && p.essentialsRun()
	for _, node := range p.Nodes {
		id := instanceOf(node)
		ours := drain.MarkedBy(node, Owner(p.Schedule)) && node.DeletionTimestamp == nil
		inDoubt := !staying.Has(id) && poolOf(node) == ""
		if ours && !p.cordoned.Has(node.Name) && !leaving.Has(id) && (!inDoubt || !keepWhenInDoubt) {
			p.do(Step{Verb: Uncordon, Node: node})
		}
	}
}
