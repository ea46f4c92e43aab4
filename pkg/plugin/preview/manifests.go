package preview

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

const (
	nodeClassKind = "EC2NodeClass"
	nodePoolKind  = "NodePool"

	maxFileBytes = 32 << 20
	maxListDepth = 4
)

// Manifests is the EC2NodeClasses and NodePools in a user's files. The zero value has none.
type Manifests struct {
	classes map[string]*awsv1.EC2NodeClass
	pools   map[string]*karpv1.NodePool
}

// Read adds the objects in one file, and ignores those of other kinds.
func (m *Manifests) Read(file io.Reader) error {
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return err
	}
	if len(content) > maxFileBytes {
		return fmt.Errorf("it is over the limit of %d MiB; pass only the EC2NodeClass and its NodePool", maxFileBytes>>20)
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
		if err := m.add(d.json, 0); err != nil {
			return fmt.Errorf("in the document at line %d, %w", d.line, err)
		}
	}
	return nil
}

func (m *Manifests) add(encoded []byte, depth int) error {
	var header struct {
		APIVersion, Kind string
		Items            []json.RawMessage
	}
	// What does not fit the header is not an object, and is passed over like any other kind.
	if bytes.HasPrefix(encoded, []byte("[")) {
		_ = json.Unmarshal(encoded, &header.Items)
	} else {
		_ = json.Unmarshal(encoded, &header)
	}
	switch {
	case header.Kind == nodeClassKind:
		return addObject(m.classes, &awsv1.EC2NodeClass{}, encoded, header.Kind, header.APIVersion, "karpenter.k8s.aws")
	case header.Kind == nodePoolKind:
		return addObject(m.pools, &karpv1.NodePool{}, encoded, header.Kind, header.APIVersion, "karpenter.sh")
	case depth > maxListDepth:
		return fmt.Errorf("lists nest more than %d deep", maxListDepth)
	}
	for _, item := range header.Items {
		if err := m.add(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// addObject is as strict as kubectl apply: a misspelt field would otherwise give a preview of something else.
func addObject[T client.Object](known map[string]T, object T, encoded []byte, kind, apiVersion, group string) error {
	if apiVersion != group+"/v1" {
		if apiVersion != "" && !strings.HasPrefix(apiVersion, "karpenter.") {
			return nil // another project's kind of the same name
		}
		return fmt.Errorf("the %s has apiVersion %q; write %s/v1", kind, apiVersion, group)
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

func classOf(pool *karpv1.NodePool) string {
	return lo.FromPtr(pool.Spec.Template.Spec.NodeClassRef).Name
}

func names[T client.Object](objects map[string]T) string {
	return lo.CoalesceOrEmpty(strings.Join(slices.Sorted(maps.Keys(objects)), ", "), "none")
}
