package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
)

// Error is a cause that is fit for a status as it stands.
type Error string

func (e Error) Error() string { return string(e) }

// Explain says why a request had no answer. It never quotes other packages' errors, which hold URLs, changing ports and
// the server's own words.
func Explain(err error) string {
	if own, ok := errors.AsType[Error](err); ok {
		return string(own)
	}
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case is[*http.MaxBytesError](err):
		return fmt.Sprintf("the answer is larger than %d MiB; ask for less, for example with sum or max", maxAnswerBytes>>20)
	case is[*net.DNSError](err):
		return "the server's name could not be resolved; check the URL and the controller's DNS"
	case errors.Is(err, context.DeadlineExceeded), isNetwork && network.Timeout():
		return "the server did not answer in time; check that it is up and that the controller can reach it"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the server refused the connection; check that it is up, and the port"
	case is[*tls.CertificateVerificationError](err):
		return "the server's certificate is not trusted; check its name and expiry, and put its CA in the key ca.crt of the Secret that secretRef names"
	case errors.Is(err, http.ErrSchemeMismatch), is[tls.RecordHeaderError](err):
		return "the server does not speak TLS; start the URL with http://"
	}
	return "the connection failed before a whole answer came; check that the server is up and that the controller can reach it"
}

// Answered names a status code in our words, not the server's.
func Answered(code int) string {
	text := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", code, http.StatusText(code)))
	switch {
	case code/100 == 3:
		return text + ", and redirects are not followed; give the final URL"
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return text + "; check the credentials that the check sends"
	}
	return text
}

func is[E error](err error) bool {
	return errors.As(err, new(E))
}
