package preview

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
)

const (
	// kubectlBuffer is how far kubectl looks for the brace that starts JSON, and how much of a line it reads at once.
	kubectlBuffer = 4096
	maxListDepth  = 4
)

// document is one object of a file, as JSON. The items of a list have the list's line.
type document struct {
	line int
	json []byte
}

// decodeText takes what kubectl does: UTF-8, and the UTF-16 with a byte order mark that PowerShell writes.
// kubectl replaces any other byte without a word.
func decodeText(content []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return "", fmt.Errorf("decoding text, %w", err)
	}
	number := 0
	for line := range bytes.Lines(decoded) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return string(decoded), nil
}

// splitDocuments returns the objects that kubectl would find, by its own decoder. That decoder has no limits, gives no
// lines and passes over some text in silence, so the file is audited first.
func splitDocuments(text string) ([]document, error) {
	lines, err := audit(text)
	if err != nil {
		return nil, err
	}
	var documents []document
	decoder := kubeyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), kubectlBuffer)
	for _, line := range lines {
		objects, err := nextObjects(decoder)
		if err != nil {
			return nil, fmt.Errorf("in the document at line %d, %w", line, err)
		}
		for _, object := range objects {
			documents = append(documents, document{line: line, json: object})
		}
	}
	if _, err := nextObjects(decoder); !errors.Is(err, io.EOF) {
		return nil, errors.New("kubectl would fail on the text after the last object; remove it")
	}
	return documents, nil
}

func nextObjects(decoder *kubeyaml.YAMLOrJSONDecoder) ([][]byte, error) {
	var value runtime.RawExtension
	for len(value.Raw) == 0 {
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
	}
	return flatten(value.Raw, 0)
}

// flatten returns an object, or the items of a list.
func flatten(encoded []byte, depth int) ([][]byte, error) {
	object, err := decodeObject(encoded)
	if err != nil {
		return nil, err
	}
	if _, hasItems := object.Object["items"]; !hasItems && object.GetKind() != "List" {
		return [][]byte{encoded}, nil
	}
	if depth >= maxListDepth {
		return nil, fmt.Errorf("lists nest more than %d deep", maxListDepth)
	}
	items, err := itemsOf(object, encoded)
	if err != nil {
		return nil, err
	}
	var objects [][]byte
	for i, item := range items {
		var inner [][]byte
		if encoded, err = json.Marshal(item.Object); err == nil {
			inner, err = flatten(encoded, depth+1)
		}
		if err != nil {
			return nil, fmt.Errorf("in items[%d], %w", i, err)
		}
		objects = append(objects, inner...)
	}
	return objects, nil
}

func decodeObject(encoded []byte) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	repeated, err := strictjson.UnmarshalStrict(encoded, &object.Object, strictjson.DisallowDuplicateFields)
	switch {
	case bytes.HasPrefix(encoded, []byte("[")):
		return nil, errors.New("kubectl takes no bare array; put --- between the objects, or make them the items of a List")
	case !bytes.HasPrefix(encoded, []byte("{")):
		return nil, errors.New("the text is not a Kubernetes object; remove it, or start its lines with #")
	case err != nil:
		return nil, err
	case len(repeated) > 0:
		return nil, fmt.Errorf("there is a %w; remove one", repeated[0])
	case object.GetKind() == "" || object.GetAPIVersion() == "":
		return nil, errors.New("apiVersion or kind is missing; spell both so, or leave out what is not a Kubernetes object")
	case object.GroupVersionKind().Version == "":
		return nil, fmt.Errorf("apiVersion is %.60q; write GROUP/VERSION", object.GetAPIVersion())
	}
	return object, nil
}

// itemsOf gives the items of a NodePoolList or its like their kind, as kubectl does.
func itemsOf(object *unstructured.Unstructured, encoded []byte) ([]unstructured.Unstructured, error) {
	if _, hasSpec := object.Object["spec"]; hasSpec {
		return nil, fmt.Errorf("the %s has items, so kubectl would take it for a list and drop its spec; remove or indent them", object.GetKind())
	}
	decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(encoded, nil, nil)
	list, isList := decoded.(*unstructured.UnstructuredList)
	if err != nil || !isList {
		return nil, fmt.Errorf("the %s needs items, each of them an object", object.GetKind())
	}
	return list.Items, nil
}
