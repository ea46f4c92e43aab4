package plugin

import (
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

func connect(flags genericclioptions.RESTClientGetter, warnings io.Writer) (client.WithWatch, error) {
	// Libraries would log what we report in one line.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	config, err := flags.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("reading kubeconfig, %w", err)
	}
	config.QPS, config.Burst = 50, 100
	config.WarningHandler = rest.NewWarningWriter(warnings, rest.WarningWriterOptions{Deduplicate: true})
	return client.NewWithWatch(config, client.Options{})
}

// describe gives the two commonest failures a cause and a fix, in place of the client library's account.
func describe(err error) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Sprintf("cannot reach the cluster (%s); check the current context, or pass --kubeconfig or --context", request.Err)
	}
	if meta.IsNoMatchError(err) {
		return fmt.Sprintf("a CRD is not installed (%s); install Karpenter's CRDs and the karpenter-lifecycle chart", err)
	}
	return err.Error()
}
