// Package secrets reads the only Secrets that the controller may: those in its own namespace that carry its label.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

const timeout = 10 * time.Second

// UnavailableError is a failure that a person has to fix, and says how. Any other may pass by itself.
type UnavailableError string

func (e UnavailableError) Error() string { return string(e) }

// Reader asks the API server each time, so a rotation takes effect at once.
type Reader struct {
	// Client must have no cache.
	Client    client.Reader
	Namespace string
}

// Read returns a Secret's data.
func (r Reader) Read(ctx context.Context, name string) (map[string][]byte, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, unavailable("%.60q is not the name of a Secret; give the name alone, of a Secret in namespace %s", name, r.Namespace)
	}
	if r.Namespace == "" {
		return nil, unavailable("the controller does not know its namespace, so it reads no Secrets; set SYSTEM_NAMESPACE")
	}
	// A template may compute a name from another Secret, so the request is kept out of logs and errors.
	ctx, cancel := context.WithTimeout(log.IntoContext(ctx, logr.Discard()), timeout)
	defer cancel()
	// A list, unlike a get, has the API server apply the label: an unlabelled Secret never enters this process.
	var secrets corev1.SecretList
	err := r.Client.List(ctx, &secrets, client.InNamespace(r.Namespace),
		client.MatchingLabels{apis.UserDataSecretLabelKey: "true"}, client.MatchingFields{"metadata.name": name})
	switch {
	case apierrors.IsForbidden(err):
		return nil, unavailable("the controller may not list Secret %s/%s; install the karpenter-lifecycle chart, and check its userData.secrets values", r.Namespace, name)
	case err != nil:
		return nil, errors.New(withoutRequest(err))
	case len(secrets.Items) == 0:
		return nil, unavailable("there is no Secret %s/%s with the label %s=true; create it, or label it", r.Namespace, name, apis.UserDataSecretLabelKey)
	}
	return secrets.Items[0].Data, nil
}

func withoutRequest(err error) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err.Error()
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return fmt.Sprintf("the API server answered %d %s", status.ErrStatus.Code, status.ErrStatus.Reason)
	}
	return err.Error()
}

func unavailable(format string, args ...any) error {
	return UnavailableError(fmt.Sprintf(format, args...))
}
