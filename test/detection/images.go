package detection

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Scenario is a kind of bad image, or of innocent noise.
type Scenario struct {
	Name string
	// Source is the public incident on which a bad image is modelled. Timings and shares are the model's own.
	Source string
	// Shows says where a bad image can be seen within an hour.
	Shows   Visibility
	arrange func(*World)
}

// Visibility says where a bad image shows.
type Visibility string

// Only a check of the user's own, or a longer soak, could find an image that shows Nowhere.
const (
	InPods       Visibility = "pods"
	InConditions Visibility = "conditions"
	Nowhere      Visibility = "nowhere"
)

const (
	eksAMI       = "https://github.com/awslabs/amazon-eks-ami/issues/"
	bottlerocket = "https://github.com/bottlerocket-os/bottlerocket/issues/"
)

// BadImages are the kinds of bad image.
var BadImages = []Scenario{
	{"JVMs ignore their memory limit", bottlerocket + "4551", InPods, exits("jvm", "OOMKilled", 20*time.Second, 2*minute)},
	{"JVMs are killed for memory now and then", eksAMI + "1866", InPods, exits("jvm", "OOMKilled", 3*minute, 9*minute)},
	{"JVMs crash at start", bottlerocket + "4260", InPods, exits("jvm", "Error", 0, 0)},
	{"a huge file limit exhausts memory", eksAMI + "1746", InPods, exits("beam", "OOMKilled", 0, 0)},
	{"a low file limit crashes proxies under load", eksAMI + "1551", InPods, exits("envoy", "Error", minute, 4*minute)},
	{"pods cannot reach the API server", eksAMI + "2203", InPods, exits("operator", "Error", 30*time.Second, 40*time.Second)},
	{"the GPU plugin crashes", eksAMI + "2706", InPods, exits("gpu-plugin", "Error", 0, 0)},
	{"the CNI assigns no addresses", eksAMI + "1936", InPods, onCandidate(func(_ *World, p *process, b *behaviour) {
		b.noSandbox, b.unready = p.app.kind != "DaemonSet", p.app.name == "cni"
	})},
	{"the pause image is collected", eksAMI + "1740", InPods, func(w *World) {
		scaleUpAndDown(w)
		after := w.between(5*minute, 15*minute)
		onCandidate(func(w *World, p *process, b *behaviour) { b.noSandbox = w.age(p.node) > after })(w)
	}},
	{"a container sometimes fails its first start", eksAMI + "2366", InPods, onCandidate(func(_ *World, p *process, b *behaviour) {
		if p.luck < 0.1 && p.crashes == 0 {
			b.exit = "StartError"
		}
	})},
	{"the runtime hangs", eksAMI + "648", InConditions, reports(corev1.NodeReady, 10*minute, 0)},
	{"the kernel locks up", eksAMI + "454", InConditions, reports("KernelReady", 5*minute, 0)},
	{"PLEG errors make nodes flap", eksAMI + "1071", InConditions, reports(corev1.NodeReady, 8*minute, 2*minute)},
	{"probes fail after a day and a half", eksAMI + "563", Nowhere, onCandidate(func(w *World, p *process, b *behaviour) {
		b.unready = w.age(p.node) > 36*time.Hour
	})},
	{"sockets leak for hours", eksAMI + "1078", Nowhere, reports(corev1.NodeReady, 6*time.Hour, 2*minute)},
	{"some DNS lookups fail", "https://github.com/aws/amazon-vpc-cni-k8s/issues/1402", Nowhere, func(*World) {}},
	{"the network adapter resets at peak load", eksAMI + "1704", Nowhere, func(*World) {}},
}

func onCandidate(fault func(*World, *process, *behaviour)) func(*World) {
	return func(w *World) {
		w.faults = append(w.faults, func(p *process, b *behaviour) {
			if p.node.Candidate {
				fault(w, p, b)
				w.Harmed = w.Harmed || b.exit != "" || b.unready || (b.noSandbox && p.sandboxed.IsZero())
			}
		})
	}
}

func exits(runtime, reason string, soonest, latest time.Duration) func(*World) {
	return onCandidate(func(_ *World, p *process, b *behaviour) {
		if p.app.runtime == runtime {
			b.exit, b.exitAfter = reason, soonest+p.share(latest-soonest)
		}
	})
}

// reports makes a condition false after a node has run for a time: for good, or for a while and then again.
func reports(conditionType corev1.NodeConditionType, after, lasting time.Duration) func(*World) {
	return func(w *World) {
		w.events = append(w.events, func() {
			for _, node := range w.Nodes {
				if !node.Candidate || w.age(node) < after {
					continue
				}
				status := corev1.ConditionFalse
				if lasting > 0 && w.age(node)%after >= lasting {
					status = corev1.ConditionTrue
				}
				w.setCondition(node, conditionType, status)
				w.Harmed = true
			}
		})
	}
}

func (p *process) share(d time.Duration) time.Duration { return time.Duration(p.luck * float64(d)) }
