package process

import (
	"os"
	"strings"
)

// Tail returns the last lines of a log.
func Tail(path string, lines int) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	all := strings.Split(strings.TrimRight(string(text), "\n"), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

// lastBytes is a writer that keeps about as much as a panic and its first stack take.
type lastBytes []byte

func (l *lastBytes) Write(p []byte) (int, error) {
	const size = 8 << 10
	*l = append(*l, p...)
	*l = (*l)[max(0, len(*l)-size):]
	return len(p), nil
}
