package tools

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
)

// The source versions are those that the modules under hack/tools require.
const (
	etcdVersion       = "v3.7.4"
	kubernetesVersion = "v1.37.2"
	helmVersion       = "v4.3.2"

	condaKubernetesVersion = "1.34.3"
	condaHelmVersion       = "4.2.0"
)

// etcd is always built: the packaged 3.4 releases break the API server's watches and streaming lists.
func etcdFromSource(root string) bundle {
	return bundle{
		name:     "etcd-" + etcdVersion,
		activity: "Building etcd " + etcdVersion + " (once; about a minute)",
		install: func(ctx context.Context, dir string) error {
			return goBuild(ctx, toolModule(root, "etcd"), filepath.Join(dir, "bin", "etcd"), "go.etcd.io/etcd/server/v3")
		},
	}
}

func kubernetesFromSource(root string) bundle {
	major, rest, _ := strings.Cut(strings.TrimPrefix(kubernetesVersion, "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	// Without these the API server reports v0.0.0, and Karpenter finds no AMIs for it.
	const set = "-X k8s.io/component-base/version."
	stamps := []string{set + "gitVersion=" + kubernetesVersion, set + "gitMajor=" + major, set + "gitMinor=" + minor}
	return bundle{
		name:     "kubernetes-" + kubernetesVersion,
		activity: "Building Kubernetes " + kubernetesVersion + " (once; up to a quarter of an hour)",
		install: func(ctx context.Context, dir string) error {
			return goBuild(ctx, toolModule(root, "kubernetes"), filepath.Join(dir, "bin")+"/", "tool", stamps...)
		},
	}
}

func helmFromSource(root string) bundle {
	return bundle{
		name:     "helm-" + helmVersion,
		activity: "Building Helm " + helmVersion + " (once; a few minutes)",
		install: func(ctx context.Context, dir string) error {
			return goBuild(ctx, toolModule(root, "helm"), filepath.Join(dir, "bin")+"/", "tool")
		},
	}
}

func fromCondaForge() bundle {
	return bundle{
		name:     "conda-kubernetes-" + condaKubernetesVersion + "-helm-" + condaHelmVersion,
		activity: "Fetching Kubernetes " + condaKubernetesVersion + " and Helm " + condaHelmVersion + " from conda-forge (once)",
		install: func(ctx context.Context, dir string) error {
			_, err := output(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", dir,
				"--override-channels", "--channel", "conda-forge",
				"kubernetes-server="+condaKubernetesVersion, "kubernetes-client="+condaKubernetesVersion, "kubernetes-helm="+condaHelmVersion))
			return err
		},
	}
}

func toolModule(root, name string) string {
	return filepath.Join(root, "hack", "tools", name)
}
