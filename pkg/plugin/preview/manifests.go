package preview

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	_ "sigs.k8s.io/karpenter/pkg/apis/v1alpha1" // Adds NodeOverlay to the scheme.

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	_ "github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1" // Adds our kinds to the scheme.
)

const (
	nodeClassKind = "EC2NodeClass"
	nodePoolKind  = "NodePool"

	nodeClassGroup = "karpenter.k8s.aws"
	nodePoolGroup  = "karpenter.sh"
)

// Manifests is the EC2NodeClasses and NodePools in a user's files. The zero value has none.
type Manifests struct {
	classes map[string]*awsv1.EC2NodeClass
	pools   map[string]*karpv1.NodePool
}

// Read adds the objects in one file, and ignores those of other kinds.
// What kubectl would refuse to read, or would drop without a word, is an error.
func (m *Manifests) Read(file io.Reader) error {
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return err
	}
	if len(content) > maxFileBytes {
		return fmt.Errorf("it is over the limit of %d MiB; %s", maxFileBytes>>20, passLess)
	}
	text, err := decodeText(content)
	if err != nil {
		return err
	}
	documents, err := splitDocuments(text)
	if err != nil {
		return err
	}
	if m.classes == nil {
		m.classes, m.pools = map[string]*awsv1.EC2NodeClass{}, map[string]*karpv1.NodePool{}
	}
	for _, d := range documents {
		if err := m.add(d.json); err != nil {
			return fmt.Errorf("in the document at line %d, %w", d.line, err)
		}
	}
	return nil
}

func (m *Manifests) add(encoded []byte) error {
	object, err := decodeObject(encoded)
	if err != nil {
		return err
	}
	kind := object.GroupVersionKind()
	switch {
	case strings.EqualFold(kind.Kind, nodeClassKind):
		return addObject(m.classes, &awsv1.EC2NodeClass{}, encoded, object, nodeClassKind, nodeClassGroup)
	case strings.EqualFold(kind.Kind, nodePoolKind) && !isAnotherProjects(object):
		return errors.Join(checkLabels(object), addObject(m.pools, &karpv1.NodePool{}, encoded, object, nodePoolKind, nodePoolGroup))
	case slices.Contains([]string{nodeClassGroup, nodePoolGroup, apis.Group}, kind.Group) && (!scheme.Scheme.Recognizes(kind) || strings.HasSuffix(kind.Kind, "List")):
		return fmt.Errorf("%.60s has no kind %.60q; check the spelling of both", object.GetAPIVersion(), kind.Kind)
	}
	return nil
}

// isAnotherProjects tells a NodePool that is not Karpenter's from one with a mistyped apiVersion.
func isAnotherProjects(pool *unstructured.Unstructured) bool {
	group := strings.ToLower(pool.GroupVersionKind().Group)
	_, hasClass, _ := unstructured.NestedFieldNoCopy(pool.Object, "spec", "template", "spec", "nodeClassRef")
	return !hasClass && strings.Contains(group, ".") && !strings.Contains(group, "karpenter")
}

// checkLabels refuses a null, which would be decoded here as an empty value.
func checkLabels(pool *unstructured.Unstructured) error {
	labels, _, _ := unstructured.NestedMap(pool.Object, "spec", "template", "metadata", "labels")
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if labels[key] == nil {
			return fmt.Errorf(`the NodePool's label %.60q has no value, so Kubernetes would drop it; give it one, or ""`, key)
		}
	}
	return nil
}

// addObject is as strict as kubectl apply: a misspelt field would otherwise give a preview of something else.
func addObject[T client.Object](known map[string]T, object T, encoded []byte, written *unstructured.Unstructured, kind, group string) error {
	if written.GetKind() != kind {
		return fmt.Errorf("the kind is %q; write %s", written.GetKind(), kind)
	}
	if written.GetAPIVersion() != group+"/v1" {
		return fmt.Errorf("the %s has apiVersion %.60q; write %s/v1", kind, written.GetAPIVersion(), group)
	}
	unknown, err := strictjson.UnmarshalStrict(encoded, object)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return fmt.Errorf("the %s is not valid: %w", kind, err)
	}
	name := object.GetName()
	if name == "" {
		return fmt.Errorf("the %s has no metadata.name", kind)
	}
	if earlier, ok := known[name]; ok && !equality.Semantic.DeepEqual(earlier, object) {
		return fmt.Errorf("%s %s differs from an earlier one of that name; pass only one", kind, name)
	}
	known[name] = object
	return nil
}

// choose finds what the names mean, either of which may be empty. The pool is nil for a class that has none.
func (m *Manifests) choose(poolName, className string) (*awsv1.EC2NodeClass, *karpv1.NodePool, error) {
	switch {
	case len(m.classes) == 0:
		return nil, nil, errors.New("the input has no EC2NodeClass; pass its file with -f")
	case className != "" && m.classes[className] == nil:
		return nil, nil, fmt.Errorf("the input has no EC2NodeClass %q; it has: %s", className, names(m.classes))
	case poolName != "":
		return m.choosePool(poolName, className)
	}
	classes := lo.PickBy(m.classes, func(name string, _ *awsv1.EC2NodeClass) bool { return className == "" || name == className })
	pools := lo.PickBy(m.pools, func(_ string, pool *karpv1.NodePool) bool { return classes[classOf(pool)] != nil })
	switch {
	case len(pools) == 1:
		return m.choosePool(names(pools), className)
	case len(pools) > 1:
		return nil, nil, fmt.Errorf("choose a pool with --nodepool: %s", names(pools))
	case len(classes) > 1:
		return nil, nil, fmt.Errorf("choose a class with --nodeclass: %s", names(classes))
	}
	return lo.Values(classes)[0], nil, nil
}

func (m *Manifests) choosePool(poolName, className string) (*awsv1.EC2NodeClass, *karpv1.NodePool, error) {
	pool, ok := m.pools[poolName]
	switch {
	case !ok:
		return nil, nil, fmt.Errorf("the input has no NodePool %q; it has: %s", poolName, names(m.pools))
	case m.classes[classOf(pool)] == nil:
		return nil, nil, fmt.Errorf("the nodeClassRef of NodePool %s is %q, which is not in the input; pass its file with another -f", poolName, classOf(pool))
	case className != "" && className != classOf(pool):
		return nil, nil, fmt.Errorf("the nodeClassRef of NodePool %s is %q, not %q; leave out --nodeclass", poolName, classOf(pool), className)
	}
	return m.classes[classOf(pool)], pool, nil
}

// classOf never gives an EC2NodeClass's name for a class of another kind.
func classOf(pool *karpv1.NodePool) string {
	ref := lo.FromPtr(pool.Spec.Template.Spec.NodeClassRef)
	if cmp.Or(ref.Group, nodeClassGroup) != nodeClassGroup || cmp.Or(ref.Kind, nodeClassKind) != nodeClassKind {
		return ref.Kind + "." + ref.Group + "/" + ref.Name
	}
	return ref.Name
}

func names[T client.Object](objects map[string]T) string {
	return lo.CoalesceOrEmpty(strings.Join(slices.Sorted(maps.Keys(objects)), ", "), "none")
}
