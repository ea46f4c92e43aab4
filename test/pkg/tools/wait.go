package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const (
	lockPollInterval = 100 * time.Millisecond
	progressInterval = 15 * time.Second
)

// lock excludes other processes. The kernel releases it if this one dies.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, fmt.Errorf("creating directory, %w", err)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening lock, %w", err)
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return func() { _ = file.Close() }, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || ctx.Err() != nil {
			return nil, fmt.Errorf("locking %s, %w", path, errors.Join(ctx.Err(), err, file.Close()))
		}
		time.Sleep(lockPollInterval)
	}
}

// report announces an activity, and shows signs of life until it is done.
func report(progress io.Writer, activity string) (done func()) {
	fmt.Fprintln(progress, activity)
	started, stop := time.Now(), make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		ticks := time.Tick(progressInterval)
		for {
			select {
			case <-stop:
				return
			case <-ticks:
				fmt.Fprintf(progress, "  still working, %s\n", time.Since(started).Round(time.Second))
			}
		}
	})
	return func() {
		close(stop)
		reporter.Wait()
	}
}
