package main

import "github.com/karpenter-lifecycle/karpenter-lifecycle/test/chaos/invariant"

var mutations = []*mutation{
	{
		name: "drain-past-budgets", pkg: "pkg/drain", function: "Drainer.Evict",
		first: "$3.IgnorePodDisruptionBudgets = true",
		want:  invariant.Violation{Invariant: invariant.Budgets}, seeds: seeds{4, 9},
	},
	{
		name: "sleep-past-budgets", pkg: "pkg/turndown", function: "planner.overdue",
		first: "return true",
		want:  invariant.Violation{Invariant: invariant.Budgets}, seeds: seeds{2, 3, 4},
	},
	{
		name: "drift-when-closed", pkg: "pkg/providers/driftview", function: "view.closeBudgets",
		first: "return",
		want:  invariant.Violation{Invariant: invariant.Windows, Evidence: "Karpenter began"}, seeds: seeds{907, 1591, 489},
	},
	{
		name: "roll-when-closed", pkg: "pkg/rollout", function: "groupPlan.window",
		first: "return nil",
		want:  invariant.Violation{Invariant: invariant.Windows, Evidence: "a roll"}, seeds: seeds{266, 180, 291},
	},
	{
		name: "forget-rejections", pkg: "internal/release", function: "planner.refusal",
		first: "if n := len($0.Rejected); n > 0 && $0.Now.Sub($0.Rejected[n-1].Time.Time).Seconds() > 5 { return $0.personalRefusal($1) }",
		want:  invariant.Violation{Invariant: invariant.Rejections}, seeds: seeds{23, 22, 1},
	},
	{
		name: "candidate-everywhere", pkg: "internal/release", function: "releaseFor",
		first: `if $1.Candidate != nil && $2 != "" { return $1.Candidate.Release }`,
		want:  invariant.Violation{Invariant: invariant.Canary}, seeds: seeds{18, 14, 1},
	},
	{
		name: "resume-from-previous", pkg: "internal/release", function: "Start",
		first: `if RolloutOf($1, $2) == nil && $3.History != nil {
			if r, _ := revision.Resume($3.History.Revisions); len(r.Previous) > 0 {
				return &v1alpha1.Rollout{Name: $2.Name, UID: $2.UID, PolicyUID: $1.UID, Selection: r.Selection, Stable: &r.Previous[0]}, ""
			}
		}`,
		want: invariant.Violation{Invariant: invariant.Moves, Evidence: "went back"}, seeds: seeds{235, 220},
	},
	{
		name: "match-any-tag-value", pkg: "pkg/nodegroup", function: "matches",
		first: `tags := map[string]string{}; for key := range $1.Tags { tags[key] = "*" }; $1.Tags = tags`,
		want:  invariant.Violation{Invariant: invariant.Bystanders}, seeds: seeds{1},
	},
	{
		name: "redate-on-restart", pkg: "pkg/controllers/driftrequest/intake", function: "sightings.of",
		first: `$0.mu.Lock(); _, known := $0.byName[$1.GetName()]; $0.mu.Unlock(); if !known { $0.set($1, "") }`,
		want:  invariant.Violation{Invariant: invariant.Requests}, seeds: seeds{3, 28, 4},
	},
	{
		name: "render-without-image", pkg: "pkg/userdata", function: "Template.Render",
		first: `$1.AMIID = ""`,
		want:  invariant.Violation{Invariant: invariant.UserData}, seeds: seeds{1},
	},
	{
		name: "panic-in-roll", pkg: "pkg/controllers/nodegroupbinding", function: "Controller.startRefresh",
		first: `panic("mutated")`,
		want:  invariant.Violation{Invariant: invariant.Process, Evidence: "panic"}, seeds: seeds{4, 9},
	},
	{
		name: "wake-without-minimum", pkg: "pkg/turndown", function: "planner.restore",
		first: "saved := *$2.Saved; saved.Min = $1.size().Min; $2.Saved = &saved",
		want:  invariant.Violation{Invariant: invariant.Convergence, Evidence: "by day"}, seeds: seeds{38, 19, 1},
	},
	{
		name: "keep-hook", pkg: "pkg/controllers/nodegroupbinding", function: "Controller.actOnGroup",
		first: "if $2.Kind == rollout.RemoveTerminationHook { return rollout.Outcome{} }",
		want:  invariant.Violation{Invariant: invariant.Convergence, Evidence: "is left with"}, seeds: seeds{18},
	},
	{
		name: "cordon-for-good", pkg: "pkg/controllers/nodepool/driftcordon", function: "Controller.apply",
		first: `for _, node := range $2.Nodes { if $3 != nil { $3[node.Name] = drift.Cordon{Mode: "PreferNoSchedule"} } }`,
		want:  invariant.Violation{Invariant: invariant.Convergence, Evidence: "is left cordoned"}, seeds: seeds{3, 5},
	},
}
