package main

import "github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/invariant"

var mutations = []*mutation{
	{
		name: "drain-past-budgets", file: "pkg/drain/drain.go",
		before: "if !options.IgnorePodDisruptionBudgets {", after: "if false {",
		want: invariant.Violation{Invariant: invariant.Budgets}, seeds: seeds{1},
	},
	{
		name: "drift-when-closed", file: "pkg/providers/driftview/client.go",
		before: "case policy == nil || policy.Open(now):", after: "case policy == nil || policy.Open(now) || true:",
		want: invariant.Violation{Invariant: invariant.Windows, Evidence: "Karpenter began"}, seeds: seeds{1},
	},
	{
		name: "roll-when-closed", file: "pkg/rollout/gates.go",
		before: "return firstOf(g.window, g.budget)", after: "return firstOf(g.budget)",
		want: invariant.Violation{Invariant: invariant.Windows, Evidence: "a roll"}, seeds: seeds{1},
	},
	{
		name: "forget-rejections", file: "pkg/release/reject.go",
		before: "if hasImage(release.Images, id) {", after: "if hasImage(nil, id) {",
		want: invariant.Violation{Invariant: invariant.Rejections}, seeds: seeds{1},
	},
	{
		name: "candidate-everywhere", file: "pkg/release/soak.go",
		before: "return pool.Name, staged && (", after: "return pool.Name, !staged || (",
		want: invariant.Violation{Invariant: invariant.Canary}, seeds: seeds{1},
	},
	{
		name: "match-any-tag-value", file: "pkg/nodegroup/select.go",
		before: `(want != "*" && want != got)`, after: `(want != "*" && got == "")`,
		want: invariant.Violation{Invariant: invariant.Bystanders}, seeds: seeds{1},
	},
	{
		name: "redate-on-restart", file: "pkg/controllers/driftrequest/intake/sightings.go",
		before: "record: inputsOf(object).seen}", after: `record: ""}`,
		want: invariant.Violation{Invariant: invariant.Requests}, seeds: seeds{1},
	},
	{
		name: "render-without-image", file: "pkg/providers/launchtemplate/renderer.go",
		before: "group.AMIID,", after: `"",`,
		want: invariant.Violation{Invariant: invariant.UserData}, seeds: seeds{1},
	},
	{
		name: "panic-in-roll", file: "pkg/controllers/nodegroupbinding/act.go",
		before: "if action.Drains {", after: "if *(*bool)(nil) {",
		want: invariant.Violation{Invariant: invariant.Process, Evidence: "panic"}, seeds: seeds{1},
	},
	{
		name: "wake-without-minimum", file: "pkg/turndown/wake.go",
		before: "nodegroup.Size{Min: saved.Min,", after: "nodegroup.Size{Min: now.Min,",
		want: invariant.Violation{Invariant: invariant.Convergence, Evidence: "by day"}, seeds: seeds{1},
	},
	{
		name: "keep-hook", file: "pkg/controllers/nodegroupbinding/act.go",
		before: "c.Provider.DeleteHook(ctx, g, nodegroupprovider.TerminationHook())", after: "nil",
		want: invariant.Violation{Invariant: invariant.Convergence, Evidence: "is left with"}, seeds: seeds{1},
	},
	{
		name: "keep-cordon", file: "pkg/drain/cordon.go",
		before: "node.Spec.Unschedulable = false", after: "node.Spec.Unschedulable = true",
		want: invariant.Violation{Invariant: invariant.Convergence, Evidence: "left cordoned"}, seeds: seeds{1},
	},
}
