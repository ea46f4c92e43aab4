// Package wire is the server's side of AWS's protocols. It decodes requests into the SDK's own input types and
// encodes its output types, so that a simulated service is a set of typed functions.
package wire

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"sync"
)

// The one region and account that are simulated.
const (
	Region    = "us-west-2"
	AccountID = "111122223333"
)

var (
	readOperation = regexp.MustCompile(`^(Describe|Get|List)`)
	// globs holds compiled patterns, since policies and filters repeat theirs on every call.
	globs sync.Map
)

// API is a service as the server sees it.
type API struct {
	// Name is the prefix of the service's IAM actions.
	Name string
	// SigningName is its name in a signature's credential scope, if that differs.
	SigningName string
	Protocol    Protocol
	Operations  map[string]Operation
	// Access lists what an input needs permission for. When it lists nothing, that is the operation on "*".
	Access func(input any) ([]Access, error)
}

// Protocol is one of AWS's encodings.
type Protocol interface {
	// Parse names the operation that a request asks for, and returns a function that decodes its input.
	Parse(r *http.Request, body []byte) (operation string, decode func(input any) error, err error)
	WriteOutput(w http.ResponseWriter, operation string, output any)
	WriteError(w http.ResponseWriter, err *Error)
	// Error returns the protocol's own spelling of an error that every service has.
	Error(kind ErrorKind, message string) *Error
}

// Operation is a typed handler with its types erased.
type Operation struct {
	NewInput func() any
	Serve    func(caller Caller, input any) (any, error)
}

// Handle makes an Operation of a handler.
func Handle[I, O any](handler func(Caller, *I) (*O, error)) Operation {
	return Operation{
		NewInput: func() any { return new(I) },
		Serve:    func(caller Caller, input any) (any, error) { return handler(caller, input.(*I)) },
	}
}

// Locked is Handle under a service's lock. The output is encoded after the lock is released, so it must not point into
// anything that changes later.
func Locked[I, O any](mu *sync.Mutex, handler func(Caller, *I) (*O, error)) Operation {
	return Handle(func(caller Caller, in *I) (*O, error) {
		mu.Lock()
		defer mu.Unlock()
		return handler(caller, in)
	})
}

// Invoke runs an operation as AWS itself.
func Invoke[I any](operation Operation, in *I) error {
	_, err := operation.Serve(Caller{}, in)
	return err
}

// Caller is who makes a request. The zero value may do everything.
type Caller struct {
	// Policy decides what the caller may do, if set.
	Policy func(Access) bool
	// PageLimit shortens every page, if positive.
	PageLimit int
}

// Denied returns the first access that the caller lacks.
func (c Caller) Denied(accesses ...Access) (Access, bool) {
	for _, access := range accesses {
		if c.Policy != nil && !c.Policy(access) {
			return access, true
		}
	}
	return Access{}, false
}

// Access is one question to IAM.
type Access struct {
	// Action defaults to the operation being called.
	Action       string
	Resource     string
	ResourceTags map[string]string
	RequestTags  map[string]string
	// Context holds further condition keys.
	Context map[string]string
}

// Denial is AWS's wording for refusing the access.
func (a Access) Denial() string {
	return fmt.Sprintf("User: arn:aws:sts::%s:assumed-role/KarpenterControllerRole/karpenter is not authorized to perform: %s on resource: %s because no identity-based policy allows the %s action",
		AccountID, a.Action, a.Resource, a.Action)
}

// ARN names a regional resource of the account.
func ARN(service, resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, Region, AccountID, resource)
}

// NewID returns an id in EC2's form, such as i-0123456789abcdef0.
func NewID(prefix string) string {
	return prefix + "-0" + randomHex(8)
}

// NewUUID returns an id in the form that the other services use.
func NewUUID() string {
	return strings.Join([]string{randomHex(4), randomHex(2), randomHex(2), randomHex(2), randomHex(6)}, "-")
}

func randomHex(bytes int) string {
	b := make([]byte, bytes)
	_, _ = rand.Read(b) // It never fails.
	return hex.EncodeToString(b)
}

// Glob reports whether value matches a pattern with AWS's wildcards, * and ?.
func Glob(pattern, value string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == value
	}
	compiled, ok := globs.Load(pattern)
	if !ok {
		expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?")))
		compiled, _ = globs.LoadOrStore(pattern, regexp.MustCompile("(?s)^"+expression+"$"))
	}
	return compiled.(*regexp.Regexp).MatchString(value)
}

// IsRead reports whether an input is that of an operation which changes nothing.
func IsRead(input any) bool {
	return readOperation.MatchString(reflect.TypeOf(input).Elem().Name()) || IsDryRun(input)
}

// IsDryRun reports whether an input has EC2's DryRun flag set.
func IsDryRun(input any) bool {
	field := reflect.ValueOf(input).Elem().FieldByName("DryRun")
	return field.IsValid() && !field.IsNil() && field.Elem().Bool()
}
