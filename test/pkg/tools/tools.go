// Package tools provides the programs that the sandbox runs, fetching or building them on first use.
package tools

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// FromSourceVariable, when set, builds Kubernetes and Helm from source even where conda-forge could supply them.
const FromSourceVariable = "SANDBOX_FROM_SOURCE"

// Paths locates each program.
type Paths struct {
	Etcd, APIServer, ControllerManager, Scheduler, Kubectl, Helm string
}

// A bundle is a set of programs that are installed together, into the bin directory of its own cache entry.
type bundle struct {
	// name holds every version, so that changing one makes a new entry.
	name     string
	activity string
	install  func(ctx context.Context, dir string) error
}

// Ensure returns the programs from the user's cache, filling it first if need be. Several processes may call it at once.
func Ensure(ctx context.Context, root string, progress io.Writer) (Paths, error) {
	dir, err := CacheDir()
	if err != nil {
		return Paths{}, err
	}
	c := cache{dir: filepath.Join(dir, "tools"), progress: progress}
	etcd, err := c.ensure(ctx, etcdFromSource(root))
	if err != nil {
		return Paths{}, err
	}
	kubernetes, helm, err := c.ensureKubernetesAndHelm(ctx, root)
	if err != nil {
		return Paths{}, err
	}
	return Paths{
		Etcd:              filepath.Join(etcd, "etcd"),
		APIServer:         filepath.Join(kubernetes, "kube-apiserver"),
		ControllerManager: filepath.Join(kubernetes, "kube-controller-manager"),
		Scheduler:         filepath.Join(kubernetes, "kube-scheduler"),
		Kubectl:           filepath.Join(kubernetes, "kubectl"),
		Helm:              filepath.Join(helm, "helm"),
	}, nil
}

// CacheDir is the project's directory in the user's cache.
func CacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a cache directory, set XDG_CACHE_HOME, %w", err)
	}
	return filepath.Join(dir, "karpenter-lifecycle"), nil
}

type cache struct {
	dir      string
	progress io.Writer
}

func (c cache) ensureKubernetesAndHelm(ctx context.Context, root string) (kubernetes, helm string, err error) {
	if c.prefersConda(root) {
		bin, err := c.ensure(ctx, fromCondaForge())
		if err == nil || ctx.Err() != nil {
			return bin, bin, err
		}
		fmt.Fprintf(c.progress, "Building from source instead, after: %v\n", err)
	}
	if kubernetes, err = c.ensure(ctx, kubernetesFromSource(root)); err != nil {
		return "", "", err
	}
	helm, err = c.ensure(ctx, helmFromSource(root))
	return kubernetes, helm, err
}

func (c cache) prefersConda(root string) bool {
	if os.Getenv(FromSourceVariable) != "" {
		return false
	}
	if c.has(fromCondaForge()) {
		return true
	}
	_, err := exec.LookPath("micromamba")
	return err == nil && !c.has(kubernetesFromSource(root))
}

func (c cache) has(b bundle) bool {
	_, err := os.Stat(c.marker(b))
	return err == nil
}

// marker is written last, so an interrupted install is never taken for a finished one.
func (c cache) marker(b bundle) string {
	return filepath.Join(c.dir, b.name, "complete")
}

// ensure returns the directory that holds the bundle's programs.
func (c cache) ensure(ctx context.Context, b bundle) (string, error) {
	dir := filepath.Join(c.dir, b.name)
	bin := filepath.Join(dir, "bin")
	if c.has(b) {
		return bin, nil
	}
	defer report(c.progress, b.activity)()
	unlock, err := lock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if c.has(b) {
		return bin, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", fmt.Errorf("removing an unfinished install, %w", err)
	}
	if err := b.install(ctx, dir); err != nil {
		return "", fmt.Errorf("installing %s, %w", b.name, err)
	}
	if err := os.WriteFile(c.marker(b), nil, 0o600); err != nil {
		return "", fmt.Errorf("marking %s as installed, %w", b.name, err)
	}
	return bin, nil
}
