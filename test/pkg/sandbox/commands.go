package sandbox

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Kubectl runs kubectl as the administrator, and returns all that it printed.
func (s *Sandbox) Kubectl(ctx context.Context, args ...string) (string, error) {
	return s.Run(ctx, s.Tools.Kubectl, args...)
}

// Helm runs helm as the administrator, and returns all that it printed.
func (s *Sandbox) Helm(ctx context.Context, args ...string) (string, error) {
	return s.Run(ctx, s.Tools.Helm, args...)
}

// Plugin runs kubectl-karpenter as the administrator, and returns all that it printed.
func (s *Sandbox) Plugin(ctx context.Context, args ...string) (string, error) {
	path, err := s.plugin()
	if err != nil {
		return "", err
	}
	return s.Run(ctx, path, args...)
}

// Command prepares a program to run as the administrator of the cluster and of the simulated AWS.
// It starts in the checkout, and sees none of the user's own settings.
func (s *Sandbox) Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = s.Root
	cmd.Env = append(s.AWS.AdminEnvironment(), "HOME="+s.Dir, "KUBECONFIG="+s.Kubeconfig)
	return cmd
}

// Run runs a Command, and returns all that it printed.
func (s *Sandbox) Run(ctx context.Context, path string, args ...string) (string, error) {
	output, err := s.Command(ctx, path, args...).CombinedOutput()
	if err != nil {
		return string(output), fmt.Errorf("running %s %s, %w\n%s", filepath.Base(path), strings.Join(args, " "), err, output)
	}
	return string(output), nil
}
