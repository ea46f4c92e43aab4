package turndown

import (
	"cmp"
	"slices"
	"strings"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/kube"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
)

// maxMessageLength is far below the API's limit, which a long error must not be able to make a status exceed.
const maxMessageLength = 2000

var briefWaits = []string{ReasonPreparing, ReasonPlacingWakeAction, ReasonDraining, ReasonShrinking, ReasonRestoring, ReasonResuming}

// report writes the parts of the status that are for people, given what sleep and wake wait for.
func (p *planner) report(sleeping, waking *Note) {
	var why Note
	p.Status.State, why = p.state(sleeping, waking)
	asleep := p.Status.State == v1alpha1.TurndownStateAsleep
	if asleep {
		p.Status.DrainStartedAt = nil
	}
	p.setCondition(v1alpha1.ConditionTypeAsleep, asleep, why)
	trouble := p.trouble(sleeping)
	p.setCondition(status.ConditionReady, trouble == nil, lo.FromPtrOr(trouble, Note{Reason: status.ConditionReady}))

	p.Status.ObservedGeneration = p.Schedule.Generation
	p.Status.WakeCommands = wakeCommands(p.Cluster, p.Status.NodeGroups)
	p.Status.Warnings = p.warnings()
	p.Status.DryRun = p.dryRun()
	p.NodesRemaining = len(p.claims()) + lo.SumBy(p.groups, func(g Group) int { return len(g.Instances) })
	for _, wait := range lo.Compact([]*Note{sleeping, waking}) {
		p.Changing = p.Changing || slices.Contains(briefWaits, wait.Reason)
		p.Held = p.Held || wait.Reason != ReasonUnfitGroup
	}
}

func (p *planner) state(sleeping, waking *Note) (v1alpha1.TurndownState, Note) {
	if !p.sleepy() {
		if waking != nil {
			return v1alpha1.TurndownStateWaking, *waking
		}
		return v1alpha1.TurndownStateAwake, p.awakeNote()
	}
	// Not being able to look is no sign that anything has woken.
	if p.GroupsErr != nil && p.Status.State == v1alpha1.TurndownStateAsleep {
		sleeping = nil
	}
	if p.StepErr != nil && slices.ContainsFunc(p.Steps, func(step Step) bool { return step.Verb == HandOver || step.Verb == PutWakeAction }) {
		sleeping = failure(p.StepErr)
	}
	if sleeping != nil {
		return v1alpha1.TurndownStateGoingToSleep, *sleeping
	}
	return v1alpha1.TurndownStateAsleep, p.asleepNote()
}

func (p *planner) awakeNote() Note {
	next := p.Status.NextTransition
	switch {
	case p.refusal != nil:
		return Note{Reason: p.refusal.Reason, Message: "Staying up: " + p.refusal.Message}
	case next == nil:
		return Note{Reason: ReasonAwake, Message: "The schedule is being deleted"}
	case p.Schedule.Spec.DryRun:
		return Note{Reason: ReasonDryRun, Message: "Nothing sleeps in a dry run; status.dryRun lists what would"}
	case p.Status.WokenEarlyUntil != nil:
		return *note(ReasonAwake, "Woken early from AWS, and awake until %s", words.Time(next.Time.Time))
	}
	return *note(ReasonAwake, "Awake until %s", words.Time(next.Time.Time))
}

func (p *planner) asleepNote() Note {
	if p.Status.HandedOverAt != nil {
		return *note(ReasonAsleep, "Asleep until %s, when AWS brings the groups back; to wake sooner, run status.wakeCommands", words.Time(p.wakeAt))
	}
	if kept := len(p.Status.KeptNodes); kept > 0 {
		return *note(ReasonAsleep, "Asleep until %s, but for %d node(s) in status.keptNodes", words.Time(p.wakeAt), kept)
	}
	return *note(ReasonAsleep, "Asleep until %s", words.Time(p.wakeAt))
}

// trouble is why the schedule is not Ready. What a person has to fix comes before what may pass.
func (p *planner) trouble(sleeping *Note) *Note {
	unfit := p.unfitGroup()
	if sleeping != nil && sleeping.Reason == ReasonUnfitGroup {
		unfit = sleeping
	}
	var conflict *Note
	if len(p.conflicts) > 0 {
		conflict = note(v1alpha1.ReasonConflict, "%s; this schedule acts on the rest of what it selects", strings.Join(p.conflicts, ", "))
	}
	return cmp.Or(p.refusal, unfit, failure(p.GroupsErr), failure(p.StepErr), conflict)
}

func failure(err error) *Note {
	if err == nil {
		return nil
	}
	return note(lo.Ternary(nodegroup.IsDenied(err), ReasonAccessDenied, v1alpha1.ReasonRetrying), "%s", err)
}

// setCondition does not go through a status.ConditionSet, which would make Ready true whenever Asleep changed.
func (p *planner) setCondition(conditionType string, isTrue bool, why Note) {
	conditions := lo.Map(p.Status.Conditions, func(c status.Condition, _ int) metav1.Condition { return metav1.Condition(c) })
	meta.SetStatusCondition(&conditions, metav1.Condition{
		Type:               conditionType,
		Status:             lo.Ternary(isTrue, metav1.ConditionTrue, metav1.ConditionFalse),
		Reason:             why.Reason,
		Message:            lo.Ellipsis(strings.ReplaceAll(why.Message, "\n", "; "), maxMessageLength),
		ObservedGeneration: p.Schedule.Generation,
		LastTransitionTime: *new(kube.Stamp(p.Now)),
	})
	p.Status.Conditions = lo.Map(conditions, func(c metav1.Condition, _ int) status.Condition { return status.Condition(c) })
}
