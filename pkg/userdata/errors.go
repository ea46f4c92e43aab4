package userdata

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

const (
	maxCauseBytes = 600
	// delimsHint is for any fault that another program's {{ }} could cause.
	delimsHint = `if this text is meant for the node, choose other delimiters, as in "` + markerExample + ` delims=<%,%>"`
)

// Error is a fault that the owner of the EC2NodeClass has to fix. It never holds a Secret's value.
type Error struct {
	// Reason is one of the condition reasons in package apis.
	Reason string
	// Line counts from the top of spec.userData, marker included. It is 0 when no line is to blame.
	Line  int
	Cause string

	// linesBelow is how far into a run of plain text the fault lies.
	linesBelow int
}

func (e *Error) Error() string {
	cause := e.Cause
	if len(cause) > maxCauseBytes {
		cause = cause[:maxCauseBytes] + "..."
	}
	cause = strings.ToValidUTF8(cause, "?")
	if e.Line == 0 {
		return cause
	}
	return fmt.Sprintf("spec.userData line %d: %s", e.Line, cause)
}

func (e *Error) at(line int) *Error {
	located := *e
	located.Line = line
	return &located
}

func (e *Error) withDelimsHint() *Error {
	e.Cause += "; " + delimsHint
	return e
}

// quotesNoData reports whether the cause is made only of our own words, whatever the template computed.
func (e *Error) quotesNoData() bool {
	return e.Reason == apis.ReasonUserDataTemplateLimitExceeded || e.Reason == apis.ReasonUserDataSizeLimitExceeded ||
		e.Reason == apis.ReasonClusterEndpointUnknown
}

func invalid(format string, args ...any) *Error {
	return &Error{Reason: apis.ReasonUserDataTemplateInvalid, Cause: fmt.Sprintf(format, args...)}
}

func overLimit(format string, args ...any) *Error {
	return &Error{Reason: apis.ReasonUserDataTemplateLimitExceeded, Cause: fmt.Sprintf(format, args...)}
}

// EndpointUnknown is the error for something that needs the cluster endpoint while the controller has none.
func EndpointUnknown(neededBy string) *Error {
	return &Error{
		Reason: apis.ReasonClusterEndpointUnknown,
		Cause:  neededBy + " needs the cluster endpoint, but none is configured and EKS gave none; set the controller's --cluster-endpoint (CLUSTER_ENDPOINT)",
	}
}

// text/template gives positions only in the text of its errors.
var (
	templateError = regexp.MustCompile(`(?s)^template: ` + rootName + `:(\d+)(?::\d+)?: (?:executing ".*?" at <.*?>: )?(.*)$`)
	otherPosition = regexp.MustCompile(`started at ` + rootName + `:(\d+)`)
)

// locate turns an error from text/template into ours, with lines as the user counts them.
func (m marker) locate(err error) *Error {
	ours, isOurs := errors.AsType[*Error](err)
	if isOurs && ours.Line != 0 {
		return ours // from an include, which knows the line better
	}
	match := templateError.FindStringSubmatch(err.Error())
	if match == nil {
		return invalid("%s", err).at(m.line)
	}
	line := m.lineOf(match[1])
	if isOurs {
		return ours.at(line + ours.linesBelow)
	}
	if strings.HasPrefix(match[2], "bad character") {
		return invalid(`%s; read a key that is not a plain word with index, as in index .Labels "example.com/my-key"`, match[2]).at(line)
	}
	return invalid("%s", otherPosition.ReplaceAllStringFunc(match[2], func(position string) string {
		return fmt.Sprintf("started on line %d", m.lineOf(otherPosition.FindStringSubmatch(position)[1]))
	})).at(line)
}

func (m marker) lineOf(lineInBody string) int {
	line, _ := strconv.Atoi(lineInBody)
	return m.line + line
}
