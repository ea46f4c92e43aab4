// Package userdata renders an EC2NodeClass's spec.userData as a Go template.
//
// Templates run inside the controller, so their work is counted and capped. The caps are counts, not a clock:
// a template that passes once passes on any machine, however busy.
package userdata

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

// rootName is one that nobody would give to a definition.
const rootName = "spec-userData"

// Template is a parsed userData. It is safe for concurrent use.
type Template struct {
	marker
	body      string
	trees     map[string]*parse.Tree
	functions sets.Set[string]
	fields    sets.Set[string]
}

// Secrets returns one value of a Secret. An *Error says that it is not there to read; any other error, that it is not known.
type Secrets func(name, key string) (string, error)

func placeholder(name, key string) string {
	return "<secret:" + name + "/" + key + ">"
}

// Output is one rendering.
type Output struct {
	// UserData is what EC2 gets: Text, compressed if the marker says so.
	UserData string
	Text     string
	// HoldsSecret is true when the template read a Secret, so that nothing made from the text may be logged.
	HoldsSecret bool
	Warnings    []Warning
}

// Parse reads a userData that starts with the marker, and checks all that can be checked without a node.
// Its error is an *Error.
func Parse(userData string) (*Template, error) {
	t, err := parseTemplate(userData)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func parseTemplate(userData string) (*Template, *Error) {
	if len(userData) > maxTextBytes {
		return nil, overLimit("spec.userData is %d bytes, and a template's limit is %d; fetch large files at boot instead", len(userData), maxTextBytes)
	}
	// The parser searches all variables at each use of one, before we can count them.
	if strings.Count(userData, "$") > maxDollars {
		return nil, overLimit("spec.userData has more than %d $ signs; fetch large scripts at boot instead", maxDollars)
	}
	m, body, fault := parseMarker(userData)
	if fault != nil {
		return nil, fault
	}
	t := &Template{marker: m, body: body, trees: map[string]*parse.Tree{}, functions: sets.New[string](), fields: sets.New[string]()}
	root := parse.New(rootName)
	root.Mode = parse.SkipFuncCheck // the checker has more to say about a function that we do not offer
	if _, err := root.Parse(body, m.left, m.right, t.trees); err != nil {
		return nil, m.locate(err).withDelimsHint()
	}
	c := &checker{Template: t}
	for _, name := range slices.Sorted(maps.Keys(t.trees)) {
		if fault := c.checkTree(t.trees[name]); fault != nil {
			return nil, fault
		}
		instrument(t.trees[name])
	}
	return t, nil
}

// Mentions reports whether the template names a field, such as ClusterCIDR, anywhere.
func (t *Template) Mentions(field string) bool {
	return t.fields.Has(field)
}

func (t *Template) lineAt(position parse.Pos) int {
	return t.line + 1 + strings.Count(t.body[:position], "\n")
}

// Render returns the user data of a node. Its error is an *Error, unless secrets failed with another.
// With nil secrets, each one prints as a placeholder.
func (t *Template) Render(node Node, secrets Secrets) (Output, error) {
	if t.gzip && !node.isCustom() {
		return Output{}, invalid("gzip needs amiFamily Custom, because Karpenter has to merge the user data of %s with its own; remove the option",
			node.AMIFamily).at(t.line)
	}
	r := &run{Template: t, secrets: secrets}
	text, fault := r.render(node)
	switch {
	case r.secretsErr != nil:
		return Output{}, r.secretsErr
	case fault != nil && r.holdsSecret && !fault.quotesNoData():
		return Output{}, t.withoutSecrets(fault, node, secrets)
	case fault != nil:
		return Output{}, fault
	}
	output := Output{UserData: text, Text: text, HoldsSecret: r.holdsSecret, Warnings: r.warnings(node, text)}
	if !t.gzip {
		return output, nil
	}
	var err error
	if output.UserData, err = compress(text); err != nil {
		return Output{}, fmt.Errorf("compressing user data, %w", err)
	}
	if len(output.UserData) > MaxBytes {
		return Output{}, &Error{Reason: apis.ReasonUserDataSizeLimitExceeded, Line: t.line, Cause: fmt.Sprintf(
			"the output is %d bytes after gzip, and EC2's limit is %d; fetch large files at boot instead", len(output.UserData), MaxBytes)}
	}
	return output, nil
}

// withoutSecrets describes a fault that came after a Secret was read. Its cause may quote the value in any encoding,
// so we never filter it: we report what a second run, which sees only placeholders, says about the same line.
func (t *Template) withoutSecrets(fault *Error, node Node, secrets Secrets) *Error {
	blind := &run{Template: t, secrets: func(name, key string) (string, error) {
		if _, err := secrets(name, key); err != nil {
			return "", err
		}
		return placeholder(name, key), nil
	}}
	if _, again := blind.render(node); again != nil && again.Line == fault.Line && again.Reason == fault.Reason {
		return again
	}
	return &Error{Reason: fault.Reason, Line: fault.Line, Cause: "this line fails, and the cause is withheld because it may quote a Secret; check the values that the template reads"}
}

func compress(text string) (string, error) {
	var compressed bytes.Buffer
	writer, err := gzip.NewWriterLevel(&compressed, gzip.DefaultCompression)
	if err != nil {
		return "", err
	}
	if _, err := writer.Write([]byte(text)); err != nil {
		return "", err
	}
	if err := writer.Close(); err != nil {
		return "", err
	}
	return compressed.String(), nil
}
