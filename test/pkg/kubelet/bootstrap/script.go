package bootstrap

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"mvdan.cc/sh/v3/syntax"
)

var (
	commentLine = regexp.MustCompile(`(?m)^[ \t]*#.*$`)
	// No valid value holds a space, quote or backslash, so one pattern serves shell, systemd and PowerShell at any depth of quoting.
	kubeletFlag = regexp.MustCompile(`--(node-labels|register-with-taints|max-pods)(?:=|["']?[ \t]+)["'\\]*([^\s"'\\;]*)`)
)

// parseScript takes kubelet flags from any text, and from a shell script also the files that it would write.
func (p *parser) parseScript(text string) error {
	for _, match := range kubeletFlag.FindAllStringSubmatch(commentLine.ReplaceAllString(text, ""), -1) {
		if err := p.setFlag(match[1], match[2]); err != nil {
			return err
		}
	}
	for _, literal := range shellLiterals(text) {
		if documents, ok := decodeYAML(literal); ok {
			if err := p.walk(documents...); err != nil {
				return err
			}
		}
	}
	return nil
}

// shellLiterals returns here-documents and single-quoted strings, or nothing if the text is not shell.
func shellLiterals(text string) []string {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil
	}
	var literals []string
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.SglQuoted:
			literals = append(literals, node.Value)
		case *syntax.Redirect:
			var body strings.Builder
			if node.Hdoc != nil && syntax.NewPrinter().Print(&body, node.Hdoc) == nil {
				literals = append(literals, body.String())
			}
		}
		return true
	})
	return literals
}

// setFlag applies one kubelet flag, and ignores those that have no bearing on registration.
func (p *parser) setFlag(name, value string) error {
	items := strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
	var err error
	switch name {
	case "node-labels":
		for _, item := range items {
			key, value, ok := strings.Cut(item, "=")
			if !ok {
				err = errors.Join(err, fmt.Errorf("%q is not key=value", item))
			}
			p.labels[key] = value
		}
	case "register-with-taints":
		p.flags.taints = nil
		for _, item := range items {
			pair, effect, _ := strings.Cut(item, ":")
			key, value, _ := strings.Cut(pair, "=")
			p.flags.taints = append(p.flags.taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		}
	case "max-pods":
		p.flags.maxPods, err = strconv.Atoi(value)
	}
	if err != nil {
		return fmt.Errorf("parsing --%s, %w", name, err)
	}
	return nil
}
