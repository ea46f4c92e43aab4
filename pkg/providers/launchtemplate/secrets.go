package launchtemplate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/userdata"
)

const secretTimeout = 10 * time.Second

// newSecrets reads each Secret from the API server on first use. Nothing outlives one launch, so the next launch
// after a rotation has the new value.
func newSecrets(ctx context.Context, reader client.Reader, namespace string) userdata.Secrets {
	type result struct {
		data map[string][]byte
		err  error
	}
	results := map[string]result{}
	return func(name, key string) (string, error) {
		secret, ok := results[name]
		if !ok {
			secret.data, secret.err = readSecret(ctx, reader, namespace, name)
			results[name] = secret
		}
		if secret.err != nil {
			return "", secret.err
		}
		value, ok := secret.data[key]
		if !ok {
			return "", unavailable("Secret %s/%s has no key %.60q; its keys are [%s]", namespace, name, key, strings.Join(slices.Sorted(maps.Keys(secret.data)), " "))
		}
		return string(value), nil
	}
}

func readSecret(ctx context.Context, reader client.Reader, namespace, name string) (map[string][]byte, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, unavailable("%.60q is not the name of a Secret; give the name alone, of a Secret in namespace %s", name, namespace)
	}
	if namespace == "" {
		return nil, unavailable("the controller does not know its namespace, so it reads no Secrets; set SYSTEM_NAMESPACE")
	}
	// A template may compute a name from another Secret, so the request is kept out of logs and errors.
	ctx, cancel := context.WithTimeout(withoutLogs(ctx), secretTimeout)
	defer cancel()
	// A list, unlike a get, has the API server apply the label: an unlabelled Secret never enters this process.
	var secrets corev1.SecretList
	err := reader.List(ctx, &secrets, client.InNamespace(namespace),
		client.MatchingLabels{apis.UserDataSecretLabelKey: "true"}, client.MatchingFields{"metadata.name": name})
	switch {
	case apierrors.IsForbidden(err):
		return nil, unavailable("the controller may not list Secret %s/%s; install the karpenter-lifecycle chart, and check its userData.secrets values", namespace, name)
	case err != nil:
		return nil, fmt.Errorf("reading a Secret for spec.userData, %s", withoutRequest(err))
	case len(secrets.Items) == 0:
		return nil, unavailable("there is no Secret %s/%s with the label %s=true; create it, or label it", namespace, name, apis.UserDataSecretLabelKey)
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
	return &userdata.Error{Reason: apis.ReasonUserDataSecretUnavailable, Cause: fmt.Sprintf(format, args...)}
}
