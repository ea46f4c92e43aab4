package turndown_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/nodegroup"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/turndown"
)

var warmByDay = v1alpha1.SavedWarmPool{MinSize: 1, MaxGroupPreparedCapacity: -1, PoolState: "Hibernated", ReuseOnScaleIn: true}

func TestAWarmPoolIsEmptyWhileItsGroupIsSmall(t *testing.T) {
	for _, mode := range []v1alpha1.TurndownMode{keepOne, toZero} {
		for faultAt := range 2 * passesPerHalf {
			w := newWorld(t, mode)
			w.group("dns").WarmPoolConfig = new(warmByDay)
			w.refuses = func(step turndown.Step) error {
				if g := w.group("dns"); step.Group.Name == "dns" && slices.Contains([]turndown.Verb{turndown.Shrink, turndown.Remove, turndown.Restore}, step.Verb) {
					w.Expect(*g.WarmPoolConfig).To(Equal(v1alpha1.SavedWarmPool{PoolState: "Hibernated", ReuseOnScaleIn: true}), "at %s", step)
				} else if step.Verb == turndown.PutWarmPool {
					w.Expect(g.Size.Desired).To(BeEquivalentTo(3))
				}
				return nil
			}
			w.night(faultAt, (*world).restoreWithoutStatus)
			w.expectDaytime()
			w.Expect(w.verbs()).To(ContainElement(turndown.PutWarmPool))
			w.Expect(*w.group("dns").WarmPoolConfig).To(Equal(warmByDay))
		}
	}
}

func TestAWarmPoolThatWasChangedOvernightIsLeftAlone(t *testing.T) {
	for _, changed := range []*v1alpha1.SavedWarmPool{nil, {MinSize: 7}} {
		w := newWorld(t, keepOne)
		w.group("dns").WarmPoolConfig = new(warmByDay)
		w.runAt(evening)
		w.Expect(w.Schedule.Status.WakeCommands[2]).To(Equal("aws autoscaling put-warm-pool --region us-west-2 --auto-scaling-group-name dns " +
			"--min-size 1 --max-group-prepared-capacity=-1 --pool-state Hibernated --instance-reuse-policy ReuseOnScaleIn=true"))
		w.group("dns").WarmPoolConfig = changed
		w.runAt(morning)
		w.expectDaytime()
		w.Expect(w.group("dns").WarmPoolConfig).To(Equal(changed))
	}
}

func TestAWarmPoolThatCannotBeResized(t *testing.T) {
	w := newWorld(t, toZero)
	w.group("dns").WarmPoolConfig = new(warmByDay)
	allow, deny := w.refuses, func(step turndown.Step) error {
		return lo.Ternary(step.Verb == turndown.PutWarmPool, errors.New("no PutWarmPool"), nil)
	}
	w.refuses = deny
	w.runAt(evening)
	w.expectNotReady(v1alpha1.ReasonRetrying, "no PutWarmPool")
	w.Expect(w.group("dns").Instances).To(HaveLen(3))
	w.Expect(w.NodeClaims).To(BeEmpty())

	w.refuses = allow
	w.run()
	w.refuses = deny
	w.runAt(morning)
	w.expect(waking, turndown.ReasonResuming)
	w.Expect(w.NodePools[0].Annotations).To(BeEmpty(), "the pools do not wait for it")
	w.Expect(w.group("dns").Waking.Actions).To(BeEmpty())
}

func TestAWarmPoolIsNotEmptiedIfAnOldCRDDropsItsSettings(t *testing.T) {
	w := newWorld(t, keepOne)
	w.group("dns").WarmPoolConfig, w.Now = new(warmByDay), at(evening)
	for range 30 {
		w.pass()
		for i := range w.Schedule.Status.NodeGroups {
			w.Schedule.Status.NodeGroups[i].WarmPool = nil
		}
	}
	w.Expect(w.condition("Asleep").Message).To(ContainSubstring("upgrade the karpenter-lifecycle chart"))
	w.Expect(*w.group("dns").WarmPoolConfig).To(Equal(warmByDay))
}

func (w *world) degrade(name, status string, issues ...string) {
	managed := w.group(name).Managed
	managed.Status, managed.Issues = status, issues
	managed.IssueCodes = lo.Map(issues, func(issue string, _ int) string { return strings.Split(issue, ":")[0] })
}

func TestAnUnhealthyManagedGroupDoesNotStopTheRest(t *testing.T) {
	const noCapacity, noTemplate = "AsgInstanceLaunchFailures: no capacity", "Ec2LaunchTemplateNotFound: gone"
	for name, test := range map[string]struct {
		status string
		issues []string
		sleeps bool
	}{
		"launches have failed":    {"DEGRADED", []string{noCapacity}, true},
		"its template is gone":    {"DEGRADED", []string{noCapacity, noTemplate}, false},
		"EKS gives no cause":      {"DEGRADED", nil, false},
		"it could not be created": {"CREATE_FAILED", []string{noCapacity}, false},
	} {
		for _, mode := range []v1alpha1.TurndownMode{keepOne, toZero} {
			t.Run(name+" in mode "+string(mode), func(t *testing.T) {
				w := newWorld(t, mode)
				w.addGroup(v1alpha1.NodeGroupKindManaged, "tools", nodegroup.Size{Max: 2, Desired: 2})
				w.Schedule.Spec.ManagedNodeGroupSelectorTerms = append(w.Schedule.Spec.ManagedNodeGroupSelectorTerms, v1alpha1.NodeGroupSelectorTerm{Name: "tools"})
				w.degrade("tools", test.status, test.issues...)
				if w.run(); test.sleeps {
					w.Expect(w.Schedule.Status.Warnings).To(ConsistOf(ContainSubstring("tools is DEGRADED, " + noCapacity)))
				} else {
					w.expectNotReady(turndown.ReasonUnfitGroup, "tools is "+test.status)
				}
				w.runAt(evening)
				w.expect(asleep, turndown.ReasonAsleep)
				w.Expect(w.group("tools").Instances).To(HaveLen(lo.Ternary(test.sleeps, 0, 2)))
				w.Expect(w.Nodes).To(HaveLen(len(w.group("tools").Instances) + lo.Ternary(mode == keepOne, 2, 0)))
				if !test.sleeps {
					w.Expect(w.condition("Asleep").Message).To(HaveSuffix("tools is " + test.status + ", and stays up"))
				}
				w.runAt(morning)
				w.expectDaytime()
				w.Expect(w.group("tools").Instances).To(HaveLen(2))
			})
		}
	}
}

func TestTheControllerKeepsItsNodeInAGroupThatMightNotLaunchAnother(t *testing.T) {
	w := newWorld(t, toZero)
	w.degrade("karpenter", "DEGRADED", "InsufficientFreeAddresses: none")
	w.runAt(evening)
	w.expect(going, turndown.ReasonUnfitGroup)
	w.expectNotReady(turndown.ReasonUnfitGroup, "The last nodes stay up")
	w.Expect(w.Nodes).To(HaveLen(2))

	w.degrade("karpenter", "ACTIVE")
	w.run()
	w.Expect(w.Nodes).To(BeEmpty())
}
