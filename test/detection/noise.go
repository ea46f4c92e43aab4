package detection

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Noises are the kinds of trouble that have nothing to do with the image. None looks at which image a node runs.
var Noises = []Scenario{
	{Name: "a good deploy", arrange: deploy(behaviour{})},
	{Name: "a deploy that crashes", arrange: deploy(behaviour{exit: "Error"})},
	{Name: "a deploy that is Ready, then runs out of memory", arrange: deploy(behaviour{exit: "OOMKilled", exitAfter: 3 * minute})},
	{Name: "a deploy of a missing image", arrange: deploy(behaviour{waiting: "ImagePullBackOff"})},
	{Name: "a workload that always crashed", arrange: onApps(2, func(*World, *process) behaviour { return behaviour{exit: "Error"} })},
	{Name: "a workload that leaks everywhere", arrange: onApps(2, func(_ *World, p *process) behaviour {
		return behaviour{exit: "OOMKilled", exitAfter: 6*minute + p.share(20*minute)}
	})},
	{Name: "pods that flap", arrange: onApps(3, func(w *World, p *process) behaviour {
		return behaviour{unready: (w.Now.Sub(p.created)+p.share(12*minute))%(12*minute) < p.share(7*minute)}
	})},
	{Name: "a database outage fails probes", arrange: outage(6, behaviour{unready: true})},
	{Name: "a database outage crashes pods", arrange: outage(6, behaviour{exit: "Error"})},
	{Name: "a registry outage", arrange: outage(24, behaviour{waiting: "ImagePullBackOff"})},
	{Name: "a deleted ConfigMap", arrange: func(w *World) {
		a, from := w.someApps(1)[0], w.sometime()
		a.mountsConfig = true
		w.faults = append(w.faults, func(p *process, b *behaviour) { b.noSandbox = b.noSandbox || (p.app == a && w.Now.After(from)) })
	}},
	{Name: "single restarts", arrange: onApps(24, func(_ *World, p *process) behaviour {
		if p.crashes > 0 {
			return behaviour{}
		}
		return behaviour{exit: "OOMKilled", exitAfter: p.share(10 * time.Hour)}
	})},
	{Name: "one pod wedges", arrange: func(w *World) {
		var victim *process
		w.once(w.sometime(), func() { victim = w.processes[w.rand.IntN(len(w.processes))] })
		w.faults = append(w.faults, func(p *process, b *behaviour) { b.unready = b.unready || p == victim })
	}},
	{Name: "slow starters with a startup probe", arrange: func(w *World) {
		for _, a := range w.someApps(4) {
			a.startup, a.startupProbe = w.between(6*minute, 12*minute), true
		}
	}},
	{Name: "slow init containers", arrange: func(w *World) {
		for _, a := range w.someApps(4) {
			a.init = w.between(4*minute, 12*minute)
		}
	}},
	{Name: "a slow starter with no startup probe", arrange: func(w *World) { w.someApps(1)[0].startup = w.between(2*minute, 8*minute) }},
	{Name: "failing Jobs", arrange: func(w *World) {
		job := &app{name: "report", kind: "Job", replicas: 6, noReadinessProbe: true}
		w.apps = append(w.apps, job)
		w.faults = append(w.faults, func(p *process, b *behaviour) {
			if p.app == job && p.luck < 0.5 {
				b.exit = "Error"
			}
		})
	}},
	{Name: "autoscaling", arrange: scaleUpAndDown},
	{Name: "Spot loss", arrange: func(w *World) {
		for range 3 {
			w.once(w.sometime(), func() { w.reclaim(w.Nodes[w.rand.IntN(len(w.Nodes))]) })
		}
	}},
	{Name: "the API server is cut off", arrange: func(w *World) {
		from := w.sometime()
		w.once(from, func() { w.setAllReady(corev1.ConditionUnknown) })
		w.once(from.Add(w.between(2*minute, 10*minute)), func() { w.setAllReady(corev1.ConditionTrue) })
	}},
}

// sometime is from just before the candidate appears until its roll would end.
func (w *World) sometime() time.Time { return w.Published.Add(w.between(-10*minute, 50*minute)) }

func (w *World) once(at time.Time, do func()) {
	done := false
	w.events = append(w.events, func() {
		if !done && !w.Now.Before(at) {
			done = true
			do()
		}
	})
}

func (w *World) someApps(n int) []*app {
	var apps []*app
	for _, i := range w.rand.Perm(len(w.apps)) {
		if a := w.apps[i]; a.replicas > 0 && len(apps) < n {
			apps = append(apps, a)
		}
	}
	return apps
}

func onApps(n int, fault func(*World, *process) behaviour) func(*World) {
	return func(w *World) {
		for _, a := range w.someApps(n) {
			w.faults = append(w.faults, func(p *process, b *behaviour) {
				if p.app != a {
					return
				}
				if next := fault(w, p); next != (behaviour{}) {
					*b = next
				}
			})
		}
	}
}

func deploy(next behaviour) func(*World) {
	return func(w *World) {
		onApps(3, func(_ *World, p *process) behaviour {
			if p.version == 0 {
				return behaviour{}
			}
			return next
		})(w)
		// Every workload gets a new version, and the fault is in three of them.
		for _, a := range w.someApps(len(w.apps)) {
			w.once(w.sometime(), func() { a.version++ })
		}
	}
}

// outage reaches each pod up to two minutes late, and lasts from 3 to 40 minutes.
func outage(apps int, during behaviour) func(*World) {
	return func(w *World) {
		from, lasting := w.sometime(), w.between(3*minute, 40*minute)
		onApps(apps, func(w *World, p *process) behaviour {
			if elapsed := w.Now.Sub(from) - p.share(2*minute); elapsed < 0 || elapsed > lasting {
				return behaviour{}
			}
			return during
		})(w)
	}
}

func scaleUpAndDown(w *World) {
	apps := w.someApps(6)
	w.events = append(w.events, func() {
		if w.rand.IntN(3) == 0 {
			apps[w.rand.IntN(len(apps))].replicas = 2 + w.rand.IntN(8)
		}
	})
}

// reclaim cordons and replaces a node, as on an interruption notice, and the instance stops before it is drained.
func (w *World) reclaim(node *Node) {
	if node.booted && !node.Spec.Unschedulable {
		w.Delete(node)
		w.setCondition(node, corev1.NodeReady, corev1.ConditionUnknown)
	}
}

func (w *World) setAllReady(status corev1.ConditionStatus) {
	for _, node := range w.Nodes {
		if node.booted {
			w.setCondition(node, corev1.NodeReady, status)
		}
	}
}
