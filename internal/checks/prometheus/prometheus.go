// Package prometheus measures by an instant query.
package prometheus

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/sigv4"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/checks/endpoint"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const errNoCredentials = endpoint.Error("the controller has no AWS credentials to sign the query with; check its IAM role")

// Source runs one query, for one caller at a time.
type Source struct {
	check      v1alpha1.PrometheusCheck
	readSecret endpoint.ReadSecret
	// client is kept once it is made, since its signer caches AWS credentials.
	client *statusClient
}

// New makes no request.
func New(check v1alpha1.PrometheusCheck, readSecret endpoint.ReadSecret) *Source {
	return &Source{check: check, readSecret: readSecret}
}

// Measure passes if there are series, and all are within bounds.
func (s *Source) Measure(ctx context.Context, nodes measurement.Nodes) measurement.Result {
	if err := s.connect(); err != nil {
		return measurement.Unknown("%s", endpoint.Explain(err))
	}
	// With no time given, Prometheus uses its own clock.
	value, warnings, err := promv1.NewAPI(s.client).Query(ctx, nodes.Expand(s.check.Query), time.Time{})
	if err != nil {
		return measurement.Unknown("%s", explain(err, s.client.status))
	}
	// PromQL's own warnings are about the query. Others, from remote read or Thanos, mean that series may be missing.
	if slices.ContainsFunc(warnings, func(warning string) bool { return !strings.HasPrefix(warning, "PromQL ") }) {
		return measurement.Unknown("the server warns that its answer may be partial; run the query there to see why")
	}
	return judge(s.check, value, nodes)
}

func (s *Source) connect() (err error) {
	if s.client != nil {
		return nil
	}
	var transport http.RoundTripper = endpoint.Transport{SecretRef: s.check.SecretRef, ReadSecret: s.readSecret}
	if s.check.SigV4 != nil {
		if transport, err = sigv4.NewSigV4RoundTripper(&sigv4.SigV4Config{Region: s.check.SigV4.Region}, transport); err != nil {
			return errNoCredentials
		}
	}
	client, err := api.NewClient(api.Config{Address: s.check.URL, Client: endpoint.Client(transport)})
	if err != nil {
		return endpoint.Error("the URL is not valid; correct it")
	}
	s.client = &statusClient{Client: client}
	return nil
}

// statusClient remembers the status of the last answer, which the API's errors hold only as text.
type statusClient struct {
	api.Client
	status int
}

func (c *statusClient) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	response, body, err := c.Client.Do(ctx, request)
	if c.status = 0; err == nil {
		c.status = response.StatusCode
	}
	return response, body, err
}

// explain leaves out the server's own message, since a URL can lead to any server.
func explain(err error, status int) string {
	refusal, _ := errors.AsType[*promv1.Error](err)
	switch {
	case status == 0:
		return endpoint.Explain(err)
	case refusal != nil && refusal.Type == promv1.ErrBadData:
		return "Prometheus says that the query is not valid; run it there to see why"
	case refusal != nil && refusal.Type == promv1.ErrExec:
		return "Prometheus could not evaluate the query; run it there to see why"
	case status == http.StatusNotFound:
		return endpoint.Answered(status) + "; give Prometheus's URL without /api/v1/query"
	case status/100 != 2:
		return endpoint.Answered(status)
	}
	return "the answer is not a number or an instant vector from Prometheus; check the URL and the query"
}
