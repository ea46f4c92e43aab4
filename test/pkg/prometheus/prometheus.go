// Package prometheus runs a real Prometheus on loopback, which scrapes a gauge that a test sets.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	metrics "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/model"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/process"
)

// Metric is the gauge's name. Its one label is node.
const Metric = "test_error_ratio"

const (
	timeout = 2 * time.Minute
	config  = `{global: {scrape_interval: 1s}, scrape_configs: [{job_name: test, static_configs: [{targets: [%q]}]}]}`
)

// Server is Prometheus and the endpoint that it scrapes.
type Server struct {
	// URL is what a check's url should be.
	URL string

	gauge   *metrics.GaugeVec
	target  *httptest.Server
	process *process.Process
}

// Start runs the prometheus on PATH, with its data and log in dir, and returns once it has scraped.
func Start(ctx context.Context, dir string) (*Server, error) {
	program, err := exec.LookPath("prometheus")
	if err != nil {
		return nil, errors.New("prometheus is not on PATH; install the package prometheus from Debian, Ubuntu, Homebrew or conda-forge")
	}
	ports, err := process.FreePorts(1)
	if err != nil {
		return nil, err
	}
	address, configFile, registry := process.Loopback(ports[0]), filepath.Join(dir, "prometheus.yaml"), metrics.NewRegistry()
	s := &Server{
		URL:    "http://" + address,
		gauge:  metrics.NewGaugeVec(metrics.GaugeOpts{Name: Metric, Help: "Set by a test."}, []string{"node"}),
		target: httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{})),
	}
	registry.MustRegister(s.gauge)
	if err = os.WriteFile(configFile, fmt.Appendf(nil, config, s.target.Listener.Addr()), 0o600); err == nil {
		s.process, err = process.Start(process.Spec{Path: program, Log: filepath.Join(dir, "prometheus.log"), Args: []string{
			"--config.file=" + configFile, "--storage.tsdb.path=" + filepath.Join(dir, "data"), "--web.listen-address=" + address,
		}})
	}
	if err == nil {
		err = s.await(ctx, "up == 1")
	}
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("starting Prometheus, %w", err)
	}
	return s, nil
}

// Set gives a node's series a value, and returns once Prometheus has it.
func (s *Server) Set(ctx context.Context, node string, value float64) error {
	s.gauge.WithLabelValues(node).Set(value)
	return s.await(ctx, fmt.Sprintf("%s{node=%q} == %g", Metric, node, value))
}

// Stop may be called again, so a test can stop the server early.
func (s *Server) Stop() {
	if s.process != nil {
		s.process.Kill()
	}
	s.target.Close()
}

func (s *Server) await(ctx context.Context, query string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client := promv1.NewAPI(lo.Must(api.NewClient(api.Config{Address: s.URL})))
	return s.process.Await(ctx, func(ctx context.Context) error {
		value, _, err := client.Query(ctx, query, time.Time{})
		if series, _ := value.(model.Vector); err == nil && len(series) == 0 {
			return fmt.Errorf("%s returns nothing", query)
		}
		return err
	})
}
