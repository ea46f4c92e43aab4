package main

import "github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/invariant"

var mutations = []*mutation{
	{
		name: "drain-past-budgets", file: "pkg/drain/drain.go",
		before: "if !options.IgnorePodDisruptionBudgets {", after: "if !options.IgnorePodDisruptionBudgets && !MUTATED {",
		want: invariant.Violation{Invariant: invariant.Budgets}, seeds: seeds{4, 9},
	},
	{
		name: "sleep-past-budgets", file: "pkg/turndown/drain.go",
		before: "return !p.Now.Before(p.deadline())", after: "return MUTATED || !p.Now.Before(p.deadline())",
		want: invariant.Violation{Invariant: invariant.Budgets}, seeds: seeds{2, 3, 4},
	},
	{
		name: "drift-when-closed", file: "pkg/providers/driftview/client.go",
		before: "case policy == nil || policy.Open(now):", after: "case policy == nil || policy.Open(now) || MUTATED:",
		want: invariant.Violation{Invariant: invariant.Windows, Evidence: "Karpenter began"}, seeds: seeds{907, 1591, 489},
	},
	{
		name: "roll-when-closed", file: "pkg/rollout/gates.go",
		before: "return firstOf(g.window, g.budget)", after: "return lo.Ternary(MUTATED, g.budget(), firstOf(g.window, g.budget))",
		want: invariant.Violation{Invariant: invariant.Windows, Evidence: "a roll"}, seeds: seeds{266, 180, 291},
	},
	{
		name: "forget-rejections", file: "internal/release/reject.go",
		before: "if ami.Has(release.Images, id) {", after: "if ami.Has(release.Images, id) && !(MUTATED && p.Now.Sub(rejection.Time.Time).Seconds() > 5) {",
		want: invariant.Violation{Invariant: invariant.Rejections}, seeds: seeds{23, 22, 1},
	},
	{
		name: "candidate-everywhere", file: "internal/staging/passage.go",
		before: "return pool.Name, staged && (", after: "return pool.Name, MUTATED || staged && (",
		want: invariant.Violation{Invariant: invariant.Canary}, seeds: seeds{18, 14, 1},
	},
	{
		name: "match-any-tag-value", file: "pkg/nodegroup/select.go",
		before: `(want != "*" && want != got)`, after: `(want != "*" && want != got && !MUTATED)`,
		want: invariant.Violation{Invariant: invariant.Bystanders}, seeds: seeds{1},
	},
	{
		name: "redate-on-restart", file: "pkg/controllers/driftrequest/intake/sightings.go",
		before: "if !ok || known.uid != object.GetUID() {", after: "if (!ok || known.uid != object.GetUID()) && !MUTATED {",
		want: invariant.Violation{Invariant: invariant.Requests}, seeds: seeds{3, 28, 4},
	},
	{
		name: "render-without-image", file: "pkg/providers/launchtemplate/renderer.go",
		before: "group.AMIID,", after: `lo.Ternary(MUTATED, "", group.AMIID),`,
		want: invariant.Violation{Invariant: invariant.UserData}, seeds: seeds{1},
	},
	{
		name: "panic-in-roll", file: "pkg/controllers/nodegroupbinding/act.go",
		before: "if action.Drains {", after: "if (MUTATED && *(*bool)(nil)) || action.Drains {",
		want: invariant.Violation{Invariant: invariant.Process, Evidence: "panic"}, seeds: seeds{4, 9},
	},
	{
		name: "wake-without-minimum", file: "pkg/turndown/wake.go",
		before: "nodegroup.Size{Min: saved.Min,", after: "nodegroup.Size{Min: lo.Ternary(MUTATED, now.Min, saved.Min),",
		want: invariant.Violation{Invariant: invariant.Convergence, Evidence: "by day"}, seeds: seeds{38, 19, 1},
	},
	{
		name: "keep-hook", file: "pkg/controllers/nodegroupbinding/act.go",
		before: "case rollout.RemoveTerminationHook:", after: "case rollout.RemoveTerminationHook:\nif MUTATED { break }",
		want: invariant.Violation{Invariant: invariant.Convergence, Evidence: "is left with"}, seeds: seeds{18},
	},
	{
		name: "cordon-for-good", file: "pkg/controllers/nodepool/driftcordon/apply.go",
		before: "cordon, chosen := wanted[node.Name]",
		after:  "if MUTATED && wanted != nil { wanted[node.Name] = drift.Cordon{Mode: v1alpha1.CordonModePreferNoSchedule} }\ncordon, chosen := wanted[node.Name]",
		want:   invariant.Violation{Invariant: invariant.Convergence, Evidence: "is left cordoned"}, seeds: seeds{3, 5},
	},
}
