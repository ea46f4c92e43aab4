// Package bootstrap reads from user data how a kubelet would register. It parses, and never executes.
package bootstrap

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"net/textproto"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	defaultMaxPods = 110
	maxDepth       = 8
	maxInflated    = 4 << 20
	gzipMagic      = "\x1f\x8b"
)

// Registration is what a kubelet tells the API server about its node.
type Registration struct {
	Labels  map[string]string
	Taints  []corev1.Taint
	MaxPods int
}

// settings come either from a kubelet's flags or from its configuration file.
type settings struct {
	taints  []corev1.Taint
	maxPods int
}

type parser struct {
	labels        map[string]string
	flags, config settings
	depth         int
}

// Parse returns an error where the instance's bootstrap or its kubelet would fail, so that no node would join.
func Parse(userData string) (Registration, error) {
	p := &parser{labels: map[string]string{}}
	if err := p.parse(userData); err != nil {
		return Registration{}, err
	}
	// Flags win over the configuration file, as in a real kubelet.
	registration := Registration{Labels: p.labels, Taints: p.flags.taints, MaxPods: cmp.Or(p.flags.maxPods, p.config.maxPods, defaultMaxPods)}
	if registration.Taints == nil {
		registration.Taints = p.config.taints
	}
	return registration, registration.Validate()
}

// parse takes content of any format. Formats nest, as a script does in a cloud-config in a MIME part.
func (p *parser) parse(content string) error {
	if p.depth++; p.depth > maxDepth {
		return fmt.Errorf("user data is nested more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	trimmed := strings.TrimSpace(content)
	switch {
	case strings.HasPrefix(content, gzipMagic):
		return p.parseGzip(content)
	case strings.HasPrefix(trimmed, "MIME-Version:"), strings.HasPrefix(trimmed, "Content-Type:"):
		return p.parseMIME(trimmed)
	case strings.HasPrefix(trimmed, "#!"):
		return p.parseScript(content)
	}
	if settings, ok := decodeBottlerocket(content); ok {
		return p.applyBottlerocket(settings)
	}
	if documents, ok := decodeYAML(content); ok {
		return p.walk(documents...)
	}
	return p.parseScript(content)
}

func (p *parser) parseGzip(content string) error {
	reader, err := gzip.NewReader(strings.NewReader(content))
	if err != nil {
		return fmt.Errorf("reading gzip, %w", err)
	}
	inflated, err := io.ReadAll(io.LimitReader(reader, maxInflated+1))
	if err != nil {
		return fmt.Errorf("reading gzip, %w", err)
	}
	if len(inflated) > maxInflated {
		return fmt.Errorf("gzip holds more than %d bytes", maxInflated)
	}
	return p.parse(string(inflated))
}

func (p *parser) parseMIME(content string) error {
	message, err := mail.ReadMessage(strings.NewReader(content))
	if err != nil {
		return fmt.Errorf("reading MIME headers, %w", err)
	}
	return p.parsePart(textproto.MIMEHeader(message.Header), message.Body)
}

func (p *parser) parsePart(header textproto.MIMEHeader, body io.Reader) error {
	mediaType, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")) // A part with no type is plain text.
	if strings.HasPrefix(mediaType, "multipart/") {
		return p.parseParts(multipart.NewReader(body, parameters["boundary"]))
	}
	if strings.EqualFold(header.Get("Content-Transfer-Encoding"), "base64") {
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	var content bytes.Buffer
	if _, err := content.ReadFrom(body); err != nil {
		return fmt.Errorf("reading MIME part, %w", err)
	}
	return p.parse(content.String())
}

func (p *parser) parseParts(parts *multipart.Reader) error {
	for {
		part, err := parts.NextPart()
		// Only a bare EOF is the closing boundary. A wrapped one is an archive that was cut short.
		if errors.Is(err, io.EOF) && errors.Unwrap(err) == nil {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading MIME part, %w", err)
		}
		if err := p.parsePart(part.Header, part); err != nil {
			return err
		}
	}
}
