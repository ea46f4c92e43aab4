// Package staging takes a revision through stages, soaks and approval, makes it stable, and rolls it back.
// It does no I/O, and cannot look into a revision: it only asks which nodes run one.
package staging

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// NodePool is a pool that uses the class.
type NodePool struct {
	Name   string
	Labels map[string]string
	// PausedUntil is zero unless the pool is paused or asleep.
	PausedUntil time.Time
}

// Stage is a parsed v1alpha1.Stage.
type Stage struct {
	Name     string
	Soak     time.Duration
	selector labels.Selector
	minNodes int
}

// Stages are in the order in which a revision passes them.
type Stages []Stage

// Parse returns every stage, and an error that names the first invalid field. An invalid selector selects nothing.
func Parse(specs []v1alpha1.Stage) (stages Stages, invalid error) {
	check := func(i int, field string, err error) {
		if err != nil {
			invalid = cmp.Or(invalid, fmt.Errorf("stages[%d].%s: %w", i, field, err))
		}
	}
	for i, spec := range specs {
		selector, err := metav1.LabelSelectorAsSelector(&spec.NodePoolSelector)
		check(i, "nodePoolSelector", err)
		if err != nil {
			selector = labels.Nothing()
		}
		soak, err := spec.Soak.Parse()
		check(i, "soak", err)
		stages = append(stages, Stage{Name: spec.Name, selector: selector, Soak: soak, minNodes: max(int(spec.MinNodes), 1)})
	}
	return stages, invalid
}

func (s Stages) named(name string) (Stage, bool) {
	i := slices.IndexFunc(s, func(stage Stage) bool { return stage.Name == name })
	if i < 0 {
		return Stage{}, false
	}
	return s[i], true
}

// of gives a pool to one stage only, so that the nodes of an early stage cannot pass a later one.
func (s Stages) of(pool NodePool) (name string, staged bool) {
	i := slices.IndexFunc(s, func(stage Stage) bool { return stage.selector.Matches(labels.Set(pool.Labels)) })
	if i < 0 {
		return "", false
	}
	return s[i].Name, true
}
