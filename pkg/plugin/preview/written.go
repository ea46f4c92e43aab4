package preview

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
)

// ReadAsWritten is Read, and also returns the file's EC2NodeClasses and NodePools as JSON.
// A typed object cannot tell a field that was left out from one that was set to its zero value.
func (m *Manifests) ReadAsWritten(file io.Reader) (objects []json.RawMessage, err error) {
	var content bytes.Buffer
	if err := m.Read(io.TeeReader(file, &content)); err != nil {
		return nil, err
	}
	text, err := decodeText(content.Bytes())
	if err != nil {
		return nil, err
	}
	documents, err := splitDocuments(text)
	for _, d := range documents {
		objects = append(objects, objectsIn(d.json)...)
	}
	return objects, err
}

// objectsIn looks into a document that Read has accepted.
func objectsIn(document json.RawMessage) (objects []json.RawMessage) {
	var object struct {
		APIVersion, Kind string
		Items            []json.RawMessage
	}
	if json.Unmarshal(document, &object.Items) != nil && json.Unmarshal(document, &object) != nil {
		return nil
	}
	if slices.Contains([]string{"karpenter.k8s.aws/v1 " + nodeClassKind, "karpenter.sh/v1 " + nodePoolKind}, object.APIVersion+" "+object.Kind) {
		return []json.RawMessage{document}
	}
	for _, item := range object.Items {
		objects = append(objects, objectsIn(item)...)
	}
	return objects
}
