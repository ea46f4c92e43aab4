package plugin

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/preview"
)

var errNoFilename = errors.New("put -f before each file or directory, or pass -f - for standard input")

func addFilenameFlag(command *cobra.Command, paths *[]string) {
	command.Flags().StringArrayVarP(paths, "filename", "f", nil, "A file or directory of manifests, or - for standard input. May be repeated.")
}

// readManifests is how every verb reads its -f.
func readManifests(paths []string, stdin io.Reader) (*preview.Manifests, error) {
	manifests := &preview.Manifests{}
	for _, path := range paths {
		if err := readPath(manifests, path, stdin); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}

// readPath takes a directory as kubectl does: its YAML and JSON files, and no deeper.
func readPath(manifests *preview.Manifests, path string, stdin io.Reader) error {
	if path == "-" {
		return whileReading("standard input", manifests.Read(stdin))
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return readManifestFile(manifests, path)
	}
	entries, err := readDirectory(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := readManifestFile(manifests, filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func readManifestFile(manifests *preview.Manifests, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return whileReading(path, errors.Join(manifests.Read(file), file.Close()))
}

// readDirectory refuses a directory in which kubectl would skip a manifest, or find none.
func readDirectory(path string) ([]os.DirEntry, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var manifests []os.DirEntry
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		if entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(extension)) {
			continue
		}
		if extension != strings.ToLower(extension) {
			return nil, fmt.Errorf("kubectl would skip %s; end its name in %s", filepath.Join(path, entry.Name()), strings.ToLower(extension))
		}
		manifests = append(manifests, entry)
	}
	if len(manifests) == 0 {
		return nil, fmt.Errorf("%s has no .yaml, .yml or .json file at its top; pass the directory that has", path)
	}
	return manifests, nil
}

func whileReading(name string, err error) error {
	if err != nil {
		return fmt.Errorf("reading %s, %w", name, err)
	}
	return nil
}
