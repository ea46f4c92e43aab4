package preview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	_ "sigs.k8s.io/karpenter/pkg/apis/v1alpha1" // Adds NodeOverlay to the scheme.

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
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
	// written has both kinds by Kind/name. A typed object cannot tell a field that was left out from a null or a zero.
	written  map[string]json.RawMessage
	policies []string
}

// AsWritten returns each EC2NodeClass, and then each NodePool, as the JSON that kubectl would read.
func (m *Manifests) AsWritten() []json.RawMessage {
	return lo.Map(slices.Sorted(maps.Keys(m.written)), func(key string, _ int) json.RawMessage { return m.written[key] })
}

// Policies names the AMIPolicies, DriftPolicies and NodeGroupBindings that were passed over, as Kind/name.
func (m *Manifests) Policies() []string { return lo.Uniq(m.policies) }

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
		m.classes, m.pools, m.written = map[string]*awsv1.EC2NodeClass{}, map[string]*karpv1.NodePool{}, map[string]json.RawMessage{}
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
		return cmp.Or(addObject(m.classes, &awsv1.EC2NodeClass{}, encoded, object, nodeClassKind, nodeClassGroup), m.keep(object))
	case strings.EqualFold(kind.Kind, nodePoolKind) && !isAnotherProjects(object):
		return cmp.Or(addObject(m.pools, &karpv1.NodePool{}, encoded, object, nodePoolKind, nodePoolGroup), checkLabels(object), m.keep(object))
	case slices.Contains([]string{nodeClassGroup, nodePoolGroup, apis.Group}, strings.ToLower(kind.Group)) && (!scheme.Scheme.Recognizes(kind) || strings.HasSuffix(kind.Kind, "List")):
		return fmt.Errorf("%.60s has no kind %.60q; check the spelling of both", object.GetAPIVersion(), kind.Kind)
	case kind.Group == apis.Group && slices.Contains([]string{v1alpha1.AMIPolicyKind, v1alpha1.DriftPolicyKind, "NodeGroupBinding"}, kind.Kind):
		m.policies = append(m.policies, kind.Kind+"/"+object.GetName())
	}
	return nil
}

// keep lets an object appear twice only if both say the same.
func (m *Manifests) keep(object *unstructured.Unstructured) error {
	encoded, err := json.Marshal(object.Object)
	key := object.GetKind() + "/" + object.GetName()
	if earlier, ok := m.written[key]; ok && !bytes.Equal(earlier, encoded) {
		return fmt.Errorf("%s %s differs from an earlier one of that name; pass only one", object.GetKind(), object.GetName())
	}
	m.written[key] = encoded
	return err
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
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("the %s is named %.60q, which Kubernetes would refuse; use lower-case letters, digits, dots and hyphens", kind, name)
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
