package plugin

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestDoctorAsksThePodWhatItRuns(t *testing.T) {
	const stock = "karpenter_build_info{version=\"1.15.3\"} 1\n"
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	for version, metrics := range map[string]string{
		"":       stock,
		"v0.2.0": stock + "karpenter_lifecycle_build_info{core_version=\"v1.15.2\",provider_version=\"v1.15.3\",version=\"v0.2.0\"} 1\n",
	} {
		routes := http.NewServeMux()
		routes.HandleFunc("GET /api/v1/namespaces/karpenter/pods/http:karpenter-0:8080/proxy/metrics", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, metrics)
		})
		apiServer := httptest.NewServer(routes)
		t.Cleanup(apiServer.Close)
		flags := genericclioptions.NewConfigFlags(false)
		flags.APIServer = &apiServer.URL
		s := &session{scrape: func(ctx context.Context, pod *corev1.Pod, port int32) ([]byte, error) {
			return scrape(ctx, flags, pod, port)
		}}

		controller := s.readController(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "karpenter", Name: "karpenter-0"},
			Spec: corev1.PodSpec{Containers: []corev1.Container{
				{Image: "sidecar"}, {Image: "controller", Ports: []corev1.ContainerPort{{Name: metricsPortName, ContainerPort: 8080}}},
			}},
		})
		NewWithT(t).Expect(controller).To(And(HaveField("MetricsErr", BeNil()), HaveField("Image", "controller"), HaveField("Version", version)))
	}
}

func TestTheAPIServersWarningsAreEscaped(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	apiServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Warning", "299 - \"a\u202eb\"")
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(apiServer.Close)
	streams, _, _, errOut := genericiooptions.NewTestIOStreams()
	Run(t.Context(), []string{"status", "--server", apiServer.URL}, streams)
	NewWithT(t).Expect(errOut.String()).To(HavePrefix(`Warning: a\u202eb`))
}

func TestAnUnreachableClusterGivesOneLine(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	for _, command := range []string{"status", "status -w", "explain a", "doctor", "uninstall --yes", "drift node/a"} {
		g := NewWithT(t)
		streams, _, out, errOut := genericiooptions.NewTestIOStreams()
		g.Expect(Run(t.Context(), append(strings.Fields(command), "--server", closed.URL), streams)).To(Equal(1), command)
		g.Expect(out.String()).To(BeEmpty(), command)
		g.Expect(errOut.String()).To(MatchRegexp(`^error: cannot reach the cluster .*--kubeconfig.*\n$`), command)
	}
}
