// Package process runs the sandbox's servers, so that none can outlive the program that started it.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	pollInterval = 100 * time.Millisecond
	tailLines    = 40
)

// Spec describes a server.
type Spec struct {
	Path string
	Args []string
	// Env is the whole environment: nothing is inherited.
	Env []string
	// Log is the file that output is appended to.
	Log string
}

// Process is a server that has been started.
type Process struct {
	spec      Spec
	cmd       *exec.Cmd
	signalled atomic.Bool
	exited    chan struct{}
	// stderr is kept apart, since two replicas share a log. It is read only after the exit.
	stderr lastBytes
}

// Start runs a server in a process group of its own, so that Ctrl-C reaches only the parent, which stops things in order.
func Start(spec Spec) (*Process, error) {
	log, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening log, %w", err)
	}
	cmd := exec.Command(spec.Path, spec.Args...)
	p := &Process{spec: spec, cmd: cmd, exited: make(chan struct{})}
	cmd.Env = append([]string{}, spec.Env...) // A nil Env would inherit ours.
	cmd.Stdout, cmd.Stderr = log, io.MultiWriter(log, &p.stderr)
	cmd.WaitDelay = time.Second // A child of the server may keep its stderr open.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s, %w", filepath.Base(spec.Path), err), log.Close())
	}
	watchdog, err := startWatchdog(cmd.Process.Pid)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting watchdog, %w", err), cmd.Process.Kill(), cmd.Wait(), log.Close())
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // Crash reports the state.
		_ = log.Close()
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
	}()
	return p, nil
}

// startWatchdog kills a process when its own input closes, which happens however this program ends.
// Unlike a parent-death signal, that also works on macOS.
func startWatchdog(pid int) (*exec.Cmd, error) {
	cmd := exec.Command("/bin/sh", "-c", `read -r _; kill -KILL "$1"`, "watchdog", strconv.Itoa(pid))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return cmd, cmd.Start()
}

// PID is the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Kill ends the process with no chance to clean up, and waits until it is gone.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

// Terminate sends SIGTERM, and kills the process if it is still there after the grace period.
func (p *Process) Terminate(grace time.Duration) {
	defer time.AfterFunc(grace, p.Kill).Stop()
	p.end(syscall.SIGTERM)
}

func (p *Process) end(signal syscall.Signal) {
	if p.Running() {
		p.signalled.Store(true)
		_ = p.cmd.Process.Signal(signal) // It fails only if the process has just exited.
	}
	<-p.exited
}

// Crash is an error, with the end of the log, if the process exited without being told to.
func (p *Process) Crash() error {
	if p.Running() || p.signalled.Load() {
		return nil
	}
	tail, stderr := Tail(p.spec.Log, tailLines), strings.TrimSpace(string(p.stderr))
	if !strings.Contains(tail, stderr[strings.LastIndex(stderr, "\n")+1:]) {
		tail += "\nIts own errors end:\n" + stderr
	}
	return fmt.Errorf("%s exited by itself (%s), and its log ends:\n%s", filepath.Base(p.spec.Path), p.cmd.ProcessState, tail)
}

// EndedSaying reports whether the process has exited with a text near the end of its own standard error.
func (p *Process) EndedSaying(text string) bool {
	return !p.Running() && strings.Contains(string(p.stderr), text)
}

// Await polls until ready returns nil, and gives up if the process exits.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return errors.Join(fmt.Errorf("%s ended before it was ready", filepath.Base(p.spec.Path)), p.Crash())
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s, %w, last %w", filepath.Base(p.spec.Path), ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}
