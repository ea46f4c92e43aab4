package inspect

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/release"
)

// Departure is the plan for going back to stock Karpenter.
type Departure struct {
	// Blockers would do harm under stock. Nothing is changed while there is one.
	Blockers []Finding `json:"blockers,omitempty"`
	// Deletions are of our objects, in order. The controller undoes their work before they go.
	Deletions []Step `json:"deletions,omitempty"`
	// Cleanups remove what we put on other objects.
	Cleanups []Step `json:"cleanups,omitempty"`
	// Consequences are what stock will do differently.
	Consequences []Finding `json:"consequences,omitempty"`
}

// Step is one change to one object.
type Step struct {
	// Target is Kind/name.
	Target string `json:"target"`
	Effect string `json:"effect"`

	Object client.Object `json:"-"`
	// Cleaned is what a cleanup turns Object into.
	Cleaned client.Object `json:"-"`
}

// Departure plans the way back.
func (c *Cluster) Departure() Departure {
	return Departure{
		Blockers: slices.Concat(c.templateBlockers(), c.releaseBlockers(), c.sleepBlockers()),
		Deletions: lo.Map(c.ours(), func(object ourObject, _ int) Step {
			return Step{Target: object.String(), Effect: deletionEffect(object.Object), Object: object.Object}
		}),
		Cleanups:     slices.Concat(cleanups("NodePool", c.NodePools), cleanups("EC2NodeClass", c.NodeClasses), cleanups("Node", c.Nodes)),
		Consequences: slices.Concat(c.poolConsequences(), c.classConsequences()),
	}
}

func (c *Cluster) templateBlockers() []Finding {
	return lo.FilterMap(c.NodeClasses, func(class *awsv1.EC2NodeClass, _ int) (Finding, bool) {
		return Finding{
			Reason:  "UserDataTemplate",
			Message: fmt.Sprintf("EC2NodeClass %s has a userData template, which stock would send to nodes unrendered", class.Name),
			Fix: "give each of its NodePools a class whose spec.userData is the output of this, with real values for any Secrets: " +
				"kubectl get ec2nodeclasses,nodepools -o yaml | kubectl karpenter render -f - --nodepool NAME --cluster-endpoint URL",
		}, hasTemplate(class)
	})
}

func (c *Cluster) releaseBlockers() []Finding {
	return lo.FilterMap(c.NodeClasses, func(class *awsv1.EC2NodeClass, _ int) (Finding, bool) {
		_, rollout := c.rolloutOf(class.Name)
		if (rollout == nil && governor(class, v1alpha1.AMIPolicyKind) == "") || pinned(class) {
			return Finding{}, false
		}
		why := "its policy's status does not show that it is on the newest release"
		if rollout != nil && rollout.Selection.Terms == release.SelectionOf(class, "").Terms {
			// Any other reason may hide a release that is held.
			if rollout.Reason == v1alpha1.RolloutUpToDate {
				return Finding{}, false
			}
			why = rollout.Message
		}
		return Finding{
			Reason:  "HeldRelease",
			Message: fmt.Sprintf("stock could give every node of EC2NodeClass %s a release that is held back: %s", class.Name, why),
			Fix:     pinCommand(class),
		}, true
	})
}

// pinned reports whether the class's own selector names the release that it launches.
func pinned(class *awsv1.EC2NodeClass) bool {
	if alias := class.Alias(); alias != nil {
		return alias.Version == stableVersion(class)
	}
	ids := lo.Map(class.Status.AMIs, func(image awsv1.AMI, _ int) string { return image.ID })
	return lo.EveryBy(class.Spec.AMISelectorTerms, func(term awsv1.AMISelectorTerm) bool { return slices.Contains(ids, term.ID) })
}

// stableVersion is the version that all the class's images share, if an alias can name it.
func stableVersion(class *awsv1.EC2NodeClass) string {
	versions := lo.UniqMap(class.Status.AMIs, func(image awsv1.AMI, _ int) string {
		name := release.Name([]v1alpha1.Image{{ID: image.ID, Name: image.Name}})
		return lo.Ternary(name != image.Name && strings.HasPrefix(name, "v"), name, "")
	})
	return lo.Ternary(len(versions) == 1, lo.FirstOrEmpty(versions), "")
}

// pinCommand prefers an alias, because an ID does not say which accelerator its image is for. Neither edit drifts a node.
func pinCommand(class *awsv1.EC2NodeClass) string {
	if len(class.Status.AMIs) == 0 {
		return "set its amiSelectorTerms to a release that you trust: kubectl edit ec2nodeclass " + class.Name
	}
	var patch struct {
		Spec struct {
			Family string                  `json:"amiFamily,omitempty"`
			Terms  []awsv1.AMISelectorTerm `json:"amiSelectorTerms"`
		} `json:"spec"`
	}
	if version := stableVersion(class); version != "" && class.Alias() != nil {
		patch.Spec.Terms = []awsv1.AMISelectorTerm{{Alias: strings.ToLower(class.Alias().Family) + "@" + version}}
	} else {
		patch.Spec.Family = class.AMIFamily()
		for _, id := range lo.UniqMap(class.Status.AMIs, func(image awsv1.AMI, _ int) string { return image.ID }) {
			patch.Spec.Terms = append(patch.Spec.Terms, awsv1.AMISelectorTerm{ID: id})
		}
	}
	quoted := strings.ReplaceAll(string(lo.Must(json.Marshal(patch))), "'", `\u0027`)
	return fmt.Sprintf("kubectl patch ec2nodeclass %s --type merge -p '%s'", class.Name, quoted)
}

func (c *Cluster) sleepBlockers() []Finding {
	return lo.FilterMap(c.Schedules, func(schedule *v1alpha1.TurndownSchedule, _ int) (Finding, bool) {
		return Finding{
			Reason:  "ControllerAsleep",
			Message: fmt.Sprintf("TurndownSchedule %s has put the controller to sleep, so nothing would answer", schedule.Name),
			Fix:     strings.Join(schedule.Status.WakeCommands, " && "),
		}, schedule.Status.HandedOverAt != nil && schedule.Status.State != v1alpha1.TurndownStateWaking
	})
}

func deletionEffect(object client.Object) string {
	switch object := object.(type) {
	case *v1alpha1.TurndownSchedule:
		if pools, groups := len(object.Status.NodePools), len(object.Status.NodeGroups); pools+groups > 0 {
			return fmt.Sprintf("delete, which wakes %s and %s", count(groups, "node group"), count(pools, "NodePool"))
		}
	case *v1alpha1.NodeGroupBinding:
		if groups := len(object.Status.Groups); groups > 0 {
			return "delete, which finishes any drains and takes our lifecycle hooks off " + count(groups, "group")
		}
	}
	return "delete"
}

// cleanups leave the record of when a drift request was first seen. Without it, our image would take the request for a new one.
func cleanups[T client.Object](kind string, objects []T) []Step {
	var steps []Step
	for _, object := range objects {
		cleaned, _ := object.DeepCopyObject().(T)
		effects := lo.Filter([]string{apis.GovernedByAnnotationKey, apis.AsleepUntilAnnotationKey}, func(key string, _ int) bool {
			_, marked := cleaned.GetAnnotations()[key]
			delete(cleaned.GetAnnotations(), key)
			return marked
		})
		if node, ok := client.Object(cleaned).(*corev1.Node); ok && uncordon(node) {
			effects = append(effects, "our cordon")
		}
		if len(effects) > 0 {
			steps = append(steps, Step{Target: kind + "/" + object.GetName(), Effect: "remove " + strings.Join(effects, " and "), Object: object, Cleaned: cleaned})
		}
	}
	return steps
}

func uncordon(node *corev1.Node) (changed bool) {
	before := node.DeepCopy()
	if _, ours := node.Annotations[apis.CordonedByAnnotationKey]; ours {
		node.Spec.Unschedulable = false
		delete(node.Annotations, apis.CordonedByAnnotationKey)
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == apis.DriftedTaintKey })
	return !equality.Semantic.DeepEqual(before, node)
}

func (c *Cluster) poolConsequences() []Finding {
	var consequences []Finding
	for _, pool := range c.NodePools {
		drifted := lo.CountBy(c.claimsOf(pool), func(claim *karpv1.NodeClaim) bool { return is(claim, karpv1.ConditionTypeDrifted) && !leaving(claim) })
		if drifted > 0 && len(c.maintenanceHolds(pool)) > 0 {
			consequences = append(consequences, Finding{Reason: "DriftReleased",
				Message: fmt.Sprintf("NodePool %s has %s that a DriftPolicy holds, and replacement starts as soon as the policy goes", pool.Name, count(drifted, "drifted node")),
				Fix:     `to keep holding them, first add the budget {nodes: "0", reasons: [Drifted]} to the pool`})
		}
		if until, err := apis.ParseTime(pool.Annotations[apis.PausedUntilAnnotationKey]); err == nil && until.After(c.Now) {
			consequences = append(consequences, Finding{Reason: "PauseIgnored", Message: fmt.Sprintf("stock ignores that NodePool %s is paused until %s", pool.Name, stamp(until)),
				Fix: `to keep it from launching, set its limits.cpu to "0"`})
		}
		if len(drift.RequestsOnGroup("NodePool", pool)) > 0 && drifted > 0 {
			consequences = append(consequences, Finding{Reason: "RequestIgnored", Message: fmt.Sprintf("stock does not finish the drift request on NodePool %s", pool.Name)})
		}
	}
	return consequences
}

func (c *Cluster) classConsequences() []Finding {
	return lo.FilterMap(c.NodeClasses, func(class *awsv1.EC2NodeClass, _ int) (Finding, bool) {
		_, rollout := c.rolloutOf(class.Name)
		return Finding{
			Reason: "ReleasesUngated", Message: fmt.Sprintf("EC2NodeClass %s will take each later release with no wait, canary or rollback", class.Name),
			Fix: "to prevent that: " + pinCommand(class),
		}, rollout != nil && rollout.Reason == v1alpha1.RolloutUpToDate && !pinned(class)
	})
}
