// Package endpoint makes requests to the URLs that checks name, within limits.
package endpoint

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"unicode"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/secrets"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	maxAnswerBytes = 4 << 20
	maxHeaderBytes = 64 << 10
	tokenKey       = "token"
	caKey          = "ca.crt"
)

// ReadSecret is secrets.Reader's Read.
type ReadSecret func(ctx context.Context, name string) (map[string][]byte, error)

// Client returns a client that hands back a redirect as the answer.
func Client(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Transport reads the Secret and connects anew for each request, so it follows a rotation and leaves nothing running.
type Transport struct {
	SecretRef  *v1alpha1.CheckSecretReference
	ReadSecret ReadSecret
}

// RoundTrip adds the token, unless the request is already signed.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	token, roots, err := t.credentials(request.Context())
	if err != nil {
		return nil, err
	}
	if token != "" && request.Header.Get("Authorization") == "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// There is no proxy, since it would dial addresses that the guard never sees.
	response, err := (&http.Transport{
		DialContext:            (&net.Dialer{Control: guard, Timeout: measurement.Timeout}).DialContext,
		TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    measurement.Timeout,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	return response, nil
}

func (t Transport) credentials(ctx context.Context) (token string, roots *x509.CertPool, err error) {
	if t.SecretRef == nil {
		return "", nil, nil
	}
	data, err := t.ReadSecret(ctx, t.SecretRef.Name)
	if unavailable, ok := errors.AsType[secrets.UnavailableError](err); ok {
		return "", nil, Error(unavailable)
	}
	token = strings.TrimSpace(string(data[tokenKey]))
	if len(data[caKey]) > 0 {
		roots = x509.NewCertPool()
	}
	var fault string
	switch {
	case err != nil:
		fault = "could not be read from the API server; the next measurement tries again"
	case token == "" && roots == nil:
		fault = "has neither the key token nor ca.crt; add one"
	case strings.ContainsFunc(token, unicode.IsControl):
		fault = "has a line break or control character within its token; store the token alone"
	case roots != nil && !roots.AppendCertsFromPEM(data[caKey]):
		fault = "has no certificate in ca.crt; store one as PEM"
	default:
		return token, roots, nil
	}
	return "", nil, Error(fmt.Sprintf("Secret %s %s", t.SecretRef.Name, fault))
}
