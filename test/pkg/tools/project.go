package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// BinVariable names a directory that already holds this project's programs, as "make build" leaves them.
const BinVariable = "SANDBOX_BIN"

// toolchain is the Makefile's, so that the sandbox works outside make whatever Go is installed, and shares its build cache.
const toolchain = "go1.27.3"

// Upstream's modules.
const (
	ProviderModule = "github.com/aws/karpenter-provider-aws"
	CoreModule     = "sigs.k8s.io/karpenter"
)

// Root finds the checkout, from the working directory or else from the running program.
func Root() (string, error) {
	for _, start := range []func() (string, error){os.Getwd, os.Executable} {
		dir, err := start()
		for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(toolModule(dir, "etcd"), "go.mod")); err == nil {
				return dir, nil
			}
		}
	}
	return "", errors.New("finding the karpenter-lifecycle checkout, run this from inside it")
}

// Program returns one of the programs under cmd, built as the Makefile builds it.
func Program(ctx context.Context, root, name string, progress io.Writer) (string, error) {
	dir := os.Getenv(BinVariable)
	if dir == "" {
		return buildIntoBin(ctx, root, name, "./cmd/"+name, progress)
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("finding %s, run \"make build\" or unset %s, %w", name, BinVariable, err)
	}
	return path, nil
}

// StockController builds upstream's own controller, at the version that go.mod requires.
func StockController(ctx context.Context, root string, progress io.Writer) (string, error) {
	return buildIntoBin(ctx, root, "stock-controller", ProviderModule+"/cmd/controller", progress)
}

// TestBinary compiles the tests of a package, which may be another module's, into bin.
func TestBinary(ctx context.Context, root, pkg string, progress io.Writer) (string, error) {
	return intoBin(ctx, root, filepath.Base(pkg)+".test", progress, func(path string) error {
		_, err := output(goCommand(ctx, root, "test", "-c", "-vet=off", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w", "-o", path, pkg))
		return err
	})
}

// ModuleDir is the source of one of upstream's modules, which holds its chart, CRDs and test data.
func ModuleDir(ctx context.Context, root, module string) (string, error) {
	dir, err := output(goCommand(ctx, root, "list", "-f", "{{.Module.Dir}}", "-find", module+"/pkg/apis"))
	if err != nil {
		return "", fmt.Errorf("finding upstream's source, %w", err)
	}
	return strings.TrimSpace(dir), nil
}

func buildIntoBin(ctx context.Context, root, name, pkg string, progress io.Writer) (string, error) {
	return intoBin(ctx, root, name, progress, func(path string) error { return goBuild(ctx, root, path, pkg) })
}

func intoBin(ctx context.Context, root, name string, progress io.Writer, build func(path string) error) (string, error) {
	path := filepath.Join(root, "bin", name)
	defer report(progress, "Building bin/"+name)()
	unlock, err := lock(ctx, filepath.Join(root, "bin", "."+name+".lock"))
	if err != nil {
		return "", err
	}
	defer unlock()
	if err := build(path); err != nil {
		return "", fmt.Errorf("building %s, %w", name, err)
	}
	return path, nil
}

func goBuild(ctx context.Context, module, destination, pkg string, linkerFlags ...string) error {
	ldflags := strings.Join(append([]string{"-s", "-w"}, linkerFlags...), " ")
	_, err := output(goCommand(ctx, module, "build", "-trimpath", "-buildvcs=false", "-ldflags", ldflags, "-o", destination, pkg))
	return err
}

func goCommand(ctx context.Context, module string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = module
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOTOOLCHAIN="+toolchain)
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("running %s, %w\n%s", cmd, err, &stderr)
	}
	return string(stdout), nil
}
