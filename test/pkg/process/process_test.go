package process_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/process"
)

func TestOnlyAnExitOfItsOwnIsACrash(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("SECRET", "inherited")
	shell := func(script string) *process.Process {
		p, err := process.Start(process.Spec{Path: "/bin/sh", Args: []string{"-c", script}, Log: filepath.Join(t.TempDir(), "log")})
		g.Expect(err).NotTo(HaveOccurred())
		return p
	}
	g.Eventually(shell(`echo "secret=${SECRET-unset}"; exit 3`).Crash, time.Minute).Should(MatchError(MatchRegexp(`(?s)exit status 3.*secret=unset`)))

	killed := shell("exec sleep 600")
	killed.Kill()
	g.Expect(killed.Running()).To(BeFalse())
	g.Expect(killed.Crash()).To(Succeed())
}

func TestProcessesThatShareALogKeepTheirOwnLastWords(t *testing.T) {
	g, log := NewWithT(t), filepath.Join(t.TempDir(), "log")
	run := func(script string) *process.Process {
		p, err := process.Start(process.Spec{Path: "/bin/sh", Args: []string{"-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")}, Log: log})
		g.Expect(err).NotTo(HaveOccurred())
		g.Eventually(p.Running, time.Minute).Should(BeFalse())
		return p
	}
	first, second := run("echo first >&2"), run("seq 100; echo second >&2")

	g.Expect(first.Crash()).To(MatchError(ContainSubstring("first")))
	g.Expect(first.EndedSaying("first")).To(BeTrue())
	g.Expect(first.EndedSaying("second")).To(BeFalse())
	g.Expect(second.EndedSaying("second")).To(BeTrue())
}

func TestAServerEndsWhenItsParentIsKilled(t *testing.T) {
	const variable = "PROCESS_TEST_PARENT"
	g := NewWithT(t)
	if os.Getenv(variable) != "" {
		g.Expect(process.Start(process.Spec{Path: "sleep", Args: []string{"600"}, Log: "/dev/stdout"})).Error().NotTo(HaveOccurred())
		g.Expect(os.Stdout.WriteString("!")).Error().NotTo(HaveOccurred())
		time.Sleep(10 * time.Minute)
	}
	parent := exec.Command(os.Args[0], "-test.run", t.Name())
	parent.Env = []string{variable + "=true", "PATH=" + os.Getenv("PATH")}
	output, err := parent.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(parent.Start()).To(Succeed())
	g.Expect(io.ReadAll(io.LimitReader(output, 1))).To(BeEquivalentTo("!"))
	g.Expect(parent.Process.Kill()).To(Succeed())

	// The server shares the pipe, which closes only when it too has gone.
	closed := make(chan error)
	go func() {
		_, err := io.Copy(io.Discard, output)
		closed <- err
	}()
	g.Eventually(closed, time.Minute).Should(Receive(BeNil()))
	g.Expect(parent.Wait()).To(MatchError("signal: killed"))
}
