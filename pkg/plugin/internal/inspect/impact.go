package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"k8s.io/utils/ptr"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/words"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/drift"
)

// Impact is what edits change, and what that does to nodes.
type Impact struct {
	Edits      []Edit         `json:"edits"`
	UserData   []UserDataDiff `json:"userData,omitempty"`
	NodePools  []PoolImpact   `json:"nodePools,omitempty"`
	NodeGroups []Move         `json:"nodeGroups,omitempty"`
	Rollouts   []EditRollout  `json:"rollouts,omitempty"`
	// Holds would keep a replacement from starting, apart from a pool's own window.
	Holds []Finding `json:"holds,omitempty"`
	// Unknown is what the forecast cannot know.
	Unknown []Finding `json:"unknown,omitempty"`
	Notes   []Finding `json:"notes,omitempty"`
}

// PoolImpact sorts a pool's NodeClaims by what becomes of them in the end. Those in no list stay.
type PoolImpact struct {
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
	// Replaced drift because of the edits, and Unknown may.
	Replaced []string `json:"replaced,omitempty"`
	Unknown  []string `json:"unknown,omitempty"`
	// AlreadyDrifted go with or without the edits. Spared are drifted, and would no longer be.
	AlreadyDrifted []string `json:"alreadyDrifted,omitempty"`
	Spared         []string `json:"spared,omitempty"`
	Causes         []string `json:"causes,omitempty"`
	// Window is nil if nodes may be replaced at any time.
	Window *WindowSummary `json:"window,omitempty"`
}

// Impact takes the comparison of Launches.
func (p *Proposal) Impact(userData []UserDataDiff) Impact {
	impact := Impact{
		Edits:    lo.FilterMap(p.edits, func(edit Edit, _ int) (Edit, bool) { return shown(edit), edit.differs() }),
		UserData: userData,
		Notes:    p.keptNotes(),
	}
	changes := map[string]*classChange{}
	for _, class := range p.after.NodeClasses {
		changes[class.Name] = p.changeTo(class, userData)
	}
	for _, pool := range p.after.NodePools {
		if class := lo.FromPtr(pool.Spec.Template.Spec.NodeClassRef).Name; p.differs("NodePool/"+pool.Name) || p.differs("EC2NodeClass/"+class) {
			p.addPool(&impact, pool, changes[class])
		}
	}
	for _, class := range p.before.NodeClasses {
		if p.differs("EC2NodeClass/" + class.Name) {
			changes[class.Name].addTo(&impact)
		}
	}
	impact.Holds, impact.Unknown = lo.Uniq(impact.Holds), lo.Uniq(impact.Unknown)
	return impact
}

// PassOver tells of policies that came with the edits. A change to one of them could undo what is said of stages and windows.
func (i *Impact) PassOver(policies []string) {
	if len(policies) > 0 && len(i.Edits) > 0 {
		i.Unknown = append(i.Unknown, Finding{
			Reason:  "PoliciesInFiles",
			Message: fmt.Sprintf("whether the files change %s. This goes by the policies in the cluster", strings.Join(policies, ", ")),
			Fix:     "if kubectl diff shows that they do, apply those first, and run this again",
		})
	}
}

func (p *Proposal) keptNotes() []Finding {
	return lo.FilterMap(p.edits, func(edit Edit, _ int) (Finding, bool) {
		return Finding{
			Reason:  "FieldsKept",
			Message: fmt.Sprintf("%s keeps %s, which the file lacks, because an apply removes only what an earlier one set", edit.Target, strings.Join(edit.Kept, ", ")),
			Fix:     "if Flux or another tool deploys it and would remove that, pass --server-side and its --field-manager, or write the field as null",
		}, len(edit.Kept) > 0
	})
}

// addPool takes a nil change if the pool's class does not exist.
func (p *Proposal) addPool(impact *Impact, pool *karpv1.NodePool, change *classChange) {
	claims := p.before.launchedIn(pool)
	result := PoolImpact{Name: pool.Name, Nodes: len(claims)}
	// An urgent policy lifts the window only for the nodes that it asks for.
	urgent := change != nil && change.urgent()
	for _, claim := range claims {
		f := p.fateOf(claim, pool, change)
		if result.add(claim, f) {
			result.Causes, urgent = lo.Union(result.Causes, []string{f.why}), urgent && f.byPolicy
			if f.unknown != "" {
				impact.Unknown = append(impact.Unknown, Finding{Reason: "Nodes", Message: f.unknown})
			}
		}
	}
	if policy := drift.NewPolicies(p.after.DriftPolicies).Governing(pool); policy != nil && (!urgent || len(result.Causes) == 0) {
		if maintenance := named(p.after.DriftPolicies, policy.Name).Spec.Maintenance; maintenance != nil {
			result.Window = new(p.after.summarizeWindow(v1alpha1.DriftPolicyKind+"/"+policy.Name, maintenance))
		}
	}
	if len(result.Causes)+len(result.AlreadyDrifted) > 0 {
		impact.Holds = append(impact.Holds, slices.DeleteFunc(p.after.poolGates([]Move{{Target: "NodePool/" + pool.Name}}), yieldsToUrgency)...)
	}
	impact.NodePools, impact.Notes = append(impact.NodePools, result), append(impact.Notes, p.poolNotes(pool, change)...)
}

// add reports whether the node counts against the edits.
func (i *PoolImpact) add(claim *karpv1.NodeClaim, f fate) bool {
	drifted := is(claim, karpv1.ConditionTypeDrifted)
	switch {
	case drifted && (f.odds == goes || leaving(claim) || !slices.Contains(f.settles, condition(claim, karpv1.ConditionTypeDrifted).Reason)):
		i.AlreadyDrifted = append(i.AlreadyDrifted, claim.Name)
	case f.odds == goes:
		i.Replaced = append(i.Replaced, claim.Name)
		return true
	case f.odds == mayGo:
		i.Unknown = append(i.Unknown, claim.Name)
		return true
	case drifted:
		i.Spared = append(i.Spared, claim.Name)
	}
	return false
}

// poolNotes are about what an edit to a pool does besides drift.
func (p *Proposal) poolNotes(pool *karpv1.NodePool, change *classChange) (notes []Finding) {
	note := func(applies bool, reason, format string, args ...any) {
		if applies {
			notes = append(notes, Finding{Reason: reason, Message: "NodePool " + pool.Name + " " + fmt.Sprintf(format, args...)})
		}
	}
	note(change == nil, "NodeClassNotFound", "would launch nothing, because there is no EC2NodeClass %s", lo.FromPtr(pool.Spec.Template.Spec.NodeClassRef).Name)
	live := named(p.before.NodePools, pool.Name)
	if live == nil {
		return notes
	}
	was, now := live.Spec.Disruption, pool.Spec.Disruption
	fewer := int(lo.FromPtr(live.Spec.Replicas) - lo.FromPtr(pool.Spec.Replicas))
	note(fewer > 0, "FewerReplicas", "also loses %s to its lower replicas, whatever the window", words.Count(fewer, "node"))
	note(now.ConsolidateAfter.Duration != nil && (was.ConsolidationPolicy != now.ConsolidationPolicy || !ptr.Equal(was.ConsolidateAfter.Duration, now.ConsolidateAfter.Duration)),
		"Consolidation", "is consolidated by other rules, which may remove nodes too")
	if change != nil && change.staged && slices.ContainsFunc(p.before.launchedIn(pool), func(claim *karpv1.NodeClaim) bool { return poolFate(claim, live, pool).odds == goes }) {
		note(true, "NotStaged", "drifts at once, because edits to a NodePool are not staged")
	}
	return notes
}
