package aws

import (
	"bytes"
	"io"
	"net/http"

	sdkaws "github.com/aws/aws-sdk-go-v2/aws"
)

// bufferedClient sends a copy of each request's body. The SDK closes its own as soon as a reply begins, and on loopback
// that can be before net/http's last read of it, which then drops the connection in the middle of the reply.
// Retries hide that from a controller, but not from a test that counts calls or turns retries off.
type bufferedClient struct{ sdkaws.HTTPClient }

func (c bufferedClient) Do(request *http.Request) (*http.Response, error) {
	if request.Body != nil && request.Body != http.NoBody {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	return c.HTTPClient.Do(request)
}
