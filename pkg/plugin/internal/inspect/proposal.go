package inspect

import (
	"fmt"
	"slices"
	"strings"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// Edit is what applying a file would make of one EC2NodeClass or NodePool.
type Edit struct {
	// Target is Kind/name.
	Target string                 `json:"target"`
	New    bool                   `json:"new,omitempty"`
	Fields []classspec.Difference `json:"fields,omitempty"`
	// Kept are fields that the file lacks, and the apply leaves as they are.
	Kept []string `json:"-"`
	// Object is as the API server would store it.
	Object client.Object `json:"-"`
}

func (e Edit) differs() bool { return e.New || len(e.Fields) > 0 }

// Launch is what a node's user data is made from. The pool is nil for a class that has none.
type Launch struct {
	Class *awsv1.EC2NodeClass
	Pool  *karpv1.NodePool
}

// LaunchChange is a Launch that edits change. Before is empty for a new one.
type LaunchChange struct {
	Before, After Launch
	// NodeLabels are those of one of the pool's nodes, if it has any.
	NodeLabels map[string]string
}

// UserDataDiff is how the user data of some pools changes, with placeholders for Secrets.
type UserDataDiff struct {
	NodeClass string   `json:"nodeClass"`
	NodePools []string `json:"nodePools,omitempty"`
	// Diff is in the unified format.
	Diff string `json:"diff,omitempty"`
	// Source says that it is of spec.userData as written, because no difference could be rendered.
	Source bool `json:"source,omitempty"`
	// Invalid says why the new user data does not render.
	Invalid  string   `json:"invalid,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Proposal is a cluster, and the same cluster after some edits.
type Proposal struct {
	before, after *Cluster
	edits         []Edit
	// caBundle is part of upstream's hash of a class. It is nil unless it is known to be the controller's.
	caBundle *string
}

// Propose takes the CA bundle that the controller probably has, in base64.
func (c *Cluster) Propose(edits []Edit, caBundle string) *Proposal {
	after := *c
	after.NodeClasses, after.NodePools = withEdits(c.NodeClasses, edits, c.Now), withEdits(c.NodePools, edits, c.Now)
	p := &Proposal{before: c, after: &after, edits: edits}
	if slices.ContainsFunc(c.NodeClasses, func(class *awsv1.EC2NodeClass) bool {
		return class.Hash(&caBundle) == class.Annotations[awsv1.AnnotationEC2NodeClassHash]
	}) {
		p.caBundle = &caBundle
	}
	return p
}

// withEdits also notes a new drift request on an object, as the controller would.
func withEdits[T client.Object](objects []T, edits []Edit, now time.Time) []T {
	edited := lo.FilterMap(edits, func(edit Edit, _ int) (T, bool) {
		object, ok := edit.Object.DeepCopyObject().(T)
		if annotations := edit.Object.GetAnnotations(); ok && drift.AwaitsSighting(annotations) {
			value, _ := drift.ParseValue(annotations[apis.DriftRequestedAnnotationKey])
			object.SetAnnotations(lo.Assign(annotations, map[string]string{apis.DriftRequestSeenAnnotationKey: drift.Sighting(value, "", now)}))
		}
		return object, ok
	})
	all := lo.UniqBy(slices.Concat(edited, objects), func(object T) string { return object.GetName() })
	slices.SortFunc(all, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return all
}

func (p *Proposal) differs(target string) bool {
	return slices.ContainsFunc(p.edits, func(edit Edit) bool { return edit.Target == target && edit.differs() })
}

func (c *Cluster) launchOf(pool *karpv1.NodePool) Launch {
	return Launch{Class: named(c.NodeClasses, lo.FromPtr(lo.FromPtr(pool).Spec.Template.Spec.NodeClassRef).Name), Pool: pool}
}

func (c *Cluster) poolsOf(className string) []*karpv1.NodePool {
	return lo.Filter(c.NodePools, func(pool *karpv1.NodePool, _ int) bool {
		return lo.FromPtr(pool.Spec.Template.Spec.NodeClassRef).Name == className
	})
}

// Launches returns those whose user data may change.
func (p *Proposal) Launches() (changes []LaunchChange) {
	for _, class := range p.after.NodeClasses {
		pools := p.after.poolsOf(class.Name)
		if len(pools) == 0 {
			changes = append(changes, LaunchChange{Before: Launch{Class: named(p.before.NodeClasses, class.Name)}, After: Launch{Class: class}})
		}
		for _, pool := range pools {
			changes = append(changes, LaunchChange{
				Before: p.before.launchOf(named(p.before.NodePools, pool.Name)), After: Launch{class, pool}, NodeLabels: lo.FromPtr(lo.FirstOrEmpty(p.before.launchedIn(pool))).Labels,
			})
		}
	}
	return lo.Reject(changes, func(change LaunchChange, _ int) bool {
		return equality.Semantic.DeepEqual(lo.FromPtr(change.Before.Class).Spec, change.After.Class.Spec) &&
			equality.Semantic.DeepEqual(lo.FromPtr(change.Before.Pool).Spec.Template, lo.FromPtr(change.After.Pool).Spec.Template)
	})
}

// launchedIn returns the NodeClaims of a pool that can drift.
func (c *Cluster) launchedIn(pool *karpv1.NodePool) []*karpv1.NodeClaim {
	return lo.Filter(c.claimsOf(pool), func(claim *karpv1.NodeClaim, _ int) bool { return !deleting(claim) && claim.Status.ImageID != "" })
}

// KubernetesVersion is the newest minor version that a node runs, such as 1.34, or empty if there is no node.
func (c *Cluster) KubernetesVersion() string {
	var minor uint
	for _, node := range c.Nodes {
		if parsed, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion); err == nil {
			minor = max(minor, parsed.Minor())
		}
	}
	return lo.Ternary(minor == 0, "", fmt.Sprint("1.", minor))
}

// shown leaves out the values of userData, which is compared as it is rendered.
func shown(edit Edit) Edit {
	edit.Fields = lo.Map(edit.Fields, func(field classspec.Difference, _ int) classspec.Difference {
		return lo.Ternary(field.Path == "spec.userData", classspec.Difference{Path: field.Path}, field)
	})
	return edit
}
