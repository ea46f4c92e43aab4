package launchtemplate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/secrets"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/userdata"
)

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
	data, err := secrets.Reader{Client: reader, Namespace: namespace}.Read(ctx, name)
	if cause, ok := errors.AsType[secrets.UnavailableError](err); ok {
		return nil, unavailable("%s", cause)
	}
	if err != nil {
		return nil, fmt.Errorf("reading a Secret for spec.userData, %w", err)
	}
	return data, nil
}

func unavailable(format string, args ...any) error {
	return &userdata.Error{Reason: apis.ReasonUserDataSecretUnavailable, Cause: fmt.Sprintf(format, args...)}
}
