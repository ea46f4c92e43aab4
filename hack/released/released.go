// Package released records what a release promises, and finds the changes that break it.
// The record is two text files beside this one, so the check needs no Git history.
package released

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

const (
	goFile       = "go.txt"
	namesFile    = "names.txt"
	acceptedFile = "accepted.txt"
)

// Record makes the present API the one to keep. Its files go in dir.
func Record(dir string, module *Module, names Names) error {
	return errors.Join(
		os.WriteFile(filepath.Join(dir, goFile), module.Declarations(), 0o644),
		os.WriteFile(filepath.Join(dir, namesFile), names.Text(), 0o644),
	)
}

// Check is an error that lists each change which breaks the record in dir.
func Check(dir string, module *Module, names Names) error {
	files := map[string][]byte{}
	for _, name := range []string{goFile, namesFile, acceptedFile} {
		var err error
		if files[name], err = os.ReadFile(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	recorded, err := ParseNames(files[namesFile])
	if err != nil {
		return fmt.Errorf("reading %s, %w", namesFile, err)
	}
	breaks, err := module.Breaks(files[goFile])
	if err != nil {
		return fmt.Errorf("reading %s, %w", goFile, err)
	}
	breaks = lo.Without(slices.Concat(breaks, names.Breaks(recorded)), strings.Split(string(files[acceptedFile]), "\n")...)
	if len(breaks) == 0 {
		return nil
	}
	return fmt.Errorf("these changes break the released API:\n\n%s\n\nUndo them. If one refuses nothing that the release accepts, copy its line to %s and say why",
		strings.Join(breaks, "\n"), filepath.Join(dir, acceptedFile))
}
