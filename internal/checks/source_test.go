package checks_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/checks"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/health/measurement"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/secrets"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
	simaws "github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/iam"
)

// private stands for a token or a server's text, which no message may hold.
const private = "hunter2"

func measure(ctx context.Context, sources checks.Sources, check v1alpha1.HealthCheck) string {
	result := sources(check).Measure(ctx, measurement.Nodes{Candidate: []string{"node-a"}})
	return fmt.Sprintf("%s: %s", result.State, result.Message)
}

func says(prefix string) OmegaMatcher {
	return And(HavePrefix(prefix), Not(ContainSubstring(private)), Not(ContainSubstring("127.0.0.1")))
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func get(url string) v1alpha1.HealthCheck {
	return v1alpha1.HealthCheck{Name: "smoke", HTTP: &v1alpha1.HTTPCheck{CheckEndpoint: v1alpha1.CheckEndpoint{URL: url}}}
}

func query(url string) v1alpha1.HealthCheck {
	return v1alpha1.HealthCheck{Prometheus: &v1alpha1.PrometheusCheck{CheckEndpoint: v1alpha1.CheckEndpoint{URL: url}, Query: "up", Min: "0", Max: "1"}}
}

func vector(values ...string) string {
	samples := lo.Map(values, func(value string, _ int) string {
		return fmt.Sprintf(`{"metric":{"node":"node-a","user":%q},"value":[1,%q]}`, private, value)
	})
	return `{"status":"success","data":{"resultType":"vector","result":[` + strings.Join(samples, ",") + `]}}`
}

func TestHTTP(t *testing.T) {
	g, sources := NewWithT(t), checks.NewSources(aws.Config{}, nil)
	for code, want := range map[int]string{
		200: "Passed", 202: "Passed", 404: "Failed: the server answered 404", 503: "Failed: the server answered 503",
		302: "Failed: the server answered 302 Found, and redirects are not followed",
	} {
		g.Expect(measure(t.Context(), sources, get(serve(t, answer(code, private))))).To(says(want))
	}
}

func TestNoAnswerIsUnknown(t *testing.T) {
	g, sources := NewWithT(t), checks.NewSources(aws.Config{}, nil)
	dropping := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	for _, check := range []func(string) v1alpha1.HealthCheck{get, query} {
		g.Expect(measure(t.Context(), sources, check(dropping+"/?key="+private))).To(says("Unknown: the connection failed"))
		g.Expect(measure(t.Context(), sources, check(strings.Replace(dropping, "http", "https", 1)))).To(says("Unknown: the server does not speak TLS"))
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		g.Expect(measure(ctx, sources, check(silent))).To(says("Unknown: the server did not answer in time"))
		cancel()
	}
}

func TestSecrets(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(lo.Ternary(r.Header.Get("Authorization") == "Bearer "+private, http.StatusOK, http.StatusUnauthorized))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	check := get(server.URL)
	check.HTTP.SecretRef = &v1alpha1.CheckSecretReference{Name: "smoke"}
	for want, secret := range map[string]struct {
		token, ca string
		err       error
	}{
		"Passed":                          {token: private + "\n", ca: ca},
		"Failed: the server answered 401": {ca: ca},
		"Unknown: the server's certificate is not trusted": {token: private},
		"Unknown: Secret smoke has neither":                {},
		"Unknown: Secret smoke has a line break":           {token: private + "\nmore"},
		"Unknown: Secret smoke has no certificate":         {ca: private},
		"Unknown: Secret smoke could not be read":          {err: errors.New("read tcp 127.0.0.1:50123")},
		"Unknown: there is no Secret":                      {err: secrets.UnavailableError("there is no Secret")},
	} {
		sources := checks.NewSources(aws.Config{}, func(context.Context, string) (map[string][]byte, error) {
			return map[string][]byte{"token": []byte(secret.token), "ca.crt": []byte(secret.ca)}, secret.err
		})
		g.Expect(measure(t.Context(), sources, check)).To(says(want))
	}
}

func TestPrometheusAnswers(t *testing.T) {
	g, sources := NewWithT(t), checks.NewSources(aws.Config{}, nil)
	warning := func(text string) string { return strings.Replace(vector("1"), "{", `{"warnings":["`+text+`"],`, 1) }
	for _, test := range []struct {
		code       int
		body, want string
	}{
		{200, vector("0", "1"), "Passed"},
		{200, vector("1", "2", "NaN", "7"), "Failed: the query returned 7 for node node-a, above max 1 (2 of 4 series"},
		{200, vector("-Inf"), "Failed: the query returned -Inf for node node-a, below min 0"},
		{200, vector("1", "NaN"), "Unknown: the query returned NaN"},
		{200, vector(), "Unknown: the query returned no data"},
		{200, strings.Replace(vector(), "[]", "[null]", 1), "Unknown"},
		{200, strings.Replace(vector(), "[]", `[{"metric":{}}]`, 1), "Unknown"},
		{200, warning("PromQL info: metric might not be a counter"), "Passed"},
		{200, warning(private), "Unknown: the server warns"},
		{200, private, "Unknown: the answer is not"},
		{200, strings.Repeat(" ", 5<<20) + vector("1"), "Unknown: the answer is larger than 4 MiB"},
		{400, `{"status":"error","errorType":"bad_data","error":"` + private + `"}`, "Unknown: Prometheus says that the query is not valid"},
		{400, `{"status":"error","errorType":"` + private + `"}`, "Unknown: the server answered 400"},
		{307, private, "Unknown: the server answered 307 Temporary Redirect, and redirects"},
		{503, private, "Unknown: the server answered 503"},
	} {
		g.Expect(measure(t.Context(), sources, query(serve(t, answer(test.code, test.body))))).To(says(test.want))
	}
}

func startAWS(t *testing.T) *simaws.Cloud {
	cloud := lo.Must(simaws.Start(simaws.Options{Stepped: true}))
	t.Cleanup(func() { _ = cloud.Close() })
	return cloud
}

func TestSigV4(t *testing.T) {
	g, signatures := NewWithT(t), make(chan string, 1)
	for _, variable := range append(startAWS(t).Environment(), "AWS_PROFILE=", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	check := query(serve(t, func(w http.ResponseWriter, r *http.Request) {
		signatures <- r.Header.Get("Authorization") + " " + r.FormValue("query")
		answer(http.StatusOK, vector("1"))(w, r)
	}))
	check.Prometheus.SigV4 = &v1alpha1.SigV4{Region: "eu-west-1"}
	g.Expect(measure(t.Context(), checks.NewSources(aws.Config{}, nil), check)).To(says("Passed"))
	g.Expect(signatures).To(Receive(MatchRegexp(`^AWS4-HMAC-SHA256 Credential=\w+/\d+/eu-west-1/aps/aws4_request.* up$`)))
}

func TestCloudWatch(t *testing.T) {
	g, cloud := NewWithT(t), startAWS(t)
	config := cloud.Config()
	config.RetryMaxAttempts = 1
	alarms := func(names ...string) string {
		return measure(t.Context(), checks.NewSources(config, nil), v1alpha1.HealthCheck{CloudWatch: &v1alpha1.CloudWatchCheck{AlarmNames: names}})
	}
	cloud.LimitPages(1)
	cloud.CloudWatch.SetAlarm("errors", types.StateValueOk)
	cloud.CloudWatch.SetAlarm("new", types.StateValueInsufficientData)
	cloud.CloudWatch.SetCompositeAlarm("site", types.StateValueOk)

	g.Expect(cloud.IAM.Enforce(iam.KarpenterPolicy)).To(Succeed())
	g.Expect(alarms("errors")).To(says("Unknown: the controller may not read alarms"))
	example := os.Expand(string(lo.Must(os.ReadFile("../../examples/ami/iam-policy.json"))), func(string) string { return "*" })
	g.Expect(cloud.IAM.Enforce(iam.KarpenterPolicy, example)).To(Succeed())

	g.Expect(alarms("errors", "site", "errors")).To(says("Passed"))
	g.Expect(alarms("errors", "new")).To(says(`Unknown: CloudWatch reports INSUFFICIENT_DATA for "new"`))
	cloud.CloudWatch.DeleteAlarm("new")
	g.Expect(alarms("errors", "new")).To(says(`Unknown: CloudWatch has no alarm "new"`))
	cloud.CloudWatch.SetCompositeAlarm("site", types.StateValueAlarm)
	g.Expect(alarms("errors", "new", "site")).To(Equal(`Failed: CloudWatch reports ALARM for "site"`))
	cloud.Inject(simaws.Fault{Service: "cloudwatch", Throttle: true})
	g.Expect(alarms("errors")).To(Equal(`Unknown: CloudWatch answered "Throttling"; the next measurement tries again`))
}
