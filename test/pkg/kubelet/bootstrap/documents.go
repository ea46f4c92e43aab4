package bootstrap

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// decodeYAML succeeds only for YAML or JSON mappings, since almost any text is a YAML string.
func decodeYAML(text string) ([]*yaml.Node, bool) {
	var mappings []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return mappings, errors.Is(err, io.EOF) && len(mappings) > 0
		}
		if len(document.Content) == 1 && document.Content[0].Kind == yaml.MappingNode {
			mappings = append(mappings, document.Content[0])
		}
	}
}

// walk finds kubelet settings wherever a document keeps them. NodeConfig, KubeletConfiguration, cloud-config, Ignition
// and kubeadm differ in structure, but not in what they call the settings.
func (p *parser) walk(nodes ...*yaml.Node) error {
	var err error
	for _, node := range nodes {
		switch {
		case node.Kind == yaml.MappingNode:
			err = errors.Join(err, p.walkMapping(node))
		case node.Kind == yaml.SequenceNode:
			err = errors.Join(err, p.walk(node.Content...))
		case strings.HasPrefix(node.Value, "data:"):
			err = errors.Join(err, p.parseDataURL(node.Value))
		case strings.Contains(node.Value, "\n"), strings.HasPrefix(node.Value, "{"):
			err = errors.Join(err, p.parse(node.Value))
		default:
			err = errors.Join(err, p.parseScript(node.Value))
		}
	}
	return err
}

func (p *parser) walkMapping(mapping *yaml.Node) error {
	fields := map[string]string{}
	var err error
	for pair := range slices.Chunk(mapping.Content, 2) {
		fields[pair[0].Value] = pair[1].Value
		err = errors.Join(err, p.walkField(pair[0].Value, pair[1]))
	}
	// cloud-config's write_files.
	if encoding := fields["encoding"]; strings.HasSuffix(encoding, "b64") || strings.HasSuffix(encoding, "base64") {
		return errors.Join(err, p.parseBase64(fields["content"]))
	}
	// kubeadm's kubeletExtraArgs.
	return errors.Join(err, p.setFlag(fields["name"], fields["value"]))
}

func (p *parser) walkField(key string, value *yaml.Node) error {
	switch key {
	case "registerWithTaints":
		return value.Decode(&p.config.taints)
	case "maxPods":
		return value.Decode(&p.config.maxPods)
	case "taints": // kubeadm's nodeRegistration, which it turns into the flag.
		return value.Decode(&p.flags.taints)
	case "node-labels", "register-with-taints", "max-pods":
		return p.setFlag(key, value.Value)
	default:
		return p.walk(value)
	}
}

func (p *parser) parseDataURL(dataURL string) error {
	header, data, _ := strings.Cut(dataURL, ",")
	content, err := url.PathUnescape(data)
	if err != nil {
		return fmt.Errorf("decoding data URL, %w", err)
	}
	if strings.HasSuffix(header, ";base64") {
		return p.parseBase64(content)
	}
	return p.parse(content)
}

func (p *parser) parseBase64(encoded string) error {
	content, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return fmt.Errorf("decoding base64, %w", err)
	}
	return p.parse(string(content))
}

type bottlerocketSettings struct {
	Labels map[string]string `toml:"node-labels"`
	// Bottlerocket takes either one "value:effect" or a list of them.
	Taints  map[string]any `toml:"node-taints"`
	MaxPods int            `toml:"max-pods"`
}

func decodeBottlerocket(text string) (*bottlerocketSettings, bool) {
	var document struct {
		Settings struct{ Kubernetes *bottlerocketSettings }
	}
	err := toml.Unmarshal([]byte(text), &document)
	return document.Settings.Kubernetes, err == nil && document.Settings.Kubernetes != nil
}

func (p *parser) applyBottlerocket(settings *bottlerocketSettings) error {
	maps.Copy(p.labels, settings.Labels)
	p.config.maxPods = settings.MaxPods
	for _, key := range slices.Sorted(maps.Keys(settings.Taints)) {
		entries, isList := settings.Taints[key].([]any)
		if !isList {
			entries = []any{settings.Taints[key]}
		}
		for _, entry := range entries {
			value, effect, ok := strings.Cut(fmt.Sprint(entry), ":")
			if !ok {
				return fmt.Errorf("parsing node-taints, %q is not value:effect", entry)
			}
			p.config.taints = append(p.config.taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		}
	}
	return nil
}
