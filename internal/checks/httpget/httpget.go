// Package httpget measures by the status of a GET request.
package httpget

import (
	"context"
	"net/http"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/checks/endpoint"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

// Source asks one URL.
type Source struct {
	url    string
	client *http.Client
}

// New makes no request.
func New(check v1alpha1.HTTPCheck, readSecret endpoint.ReadSecret) Source {
	return Source{check.URL, endpoint.Client(endpoint.Transport{SecretRef: check.SecretRef, ReadSecret: readSecret})}
}

// Measure passes on 2xx and fails on any other answer. It does not read the body.
func (s Source) Measure(ctx context.Context, _ measurement.Nodes) measurement.Result {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return measurement.Unknown("the URL is not valid; correct it")
	}
	response, err := s.client.Do(request)
	if err != nil {
		return measurement.Unknown("%s", endpoint.Explain(err))
	}
	_ = response.Body.Close() // The status is all that counts.
	if response.StatusCode/100 != 2 {
		return measurement.Failed("%s", endpoint.Answered(response.StatusCode))
	}
	return measurement.Passed()
}
