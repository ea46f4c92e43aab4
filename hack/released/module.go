package released

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/samber/lo"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/txtar"
)

// Module is the compiled form of the packages under a module's pkg.
type Module struct {
	path     string
	public   map[string]*types.Package
	compiled types.Importer
}

// Load compiles the module in dir, which costs nothing if the build cache has it.
func Load(ctx context.Context, dir string) (*Module, error) {
	list := func(args ...string) ([]string, error) {
		var stderr bytes.Buffer
		command := exec.CommandContext(ctx, "go", append([]string{"list"}, args...)...)
		command.Dir, command.Stderr = dir, &stderr
		output, err := command.Output()
		if err != nil {
			return nil, fmt.Errorf("running %s, %w\n%s", command, err, &stderr)
		}
		return strings.Split(strings.TrimSpace(string(output)), "\n"), nil
	}
	path, err := list("-m")
	if err != nil {
		return nil, err
	}
	lines, err := list("-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./pkg/...")
	if err != nil {
		return nil, err
	}
	exports := lo.SliceToMap(lines, func(line string) (string, string) {
		path, file, _ := strings.Cut(line, " ")
		return path, file
	})
	m := &Module{path: path[0], public: map[string]*types.Package{}}
	m.compiled = importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		if exports[path] == "" {
			return nil, errors.New("the release's exported names use it, and nothing under pkg imports it now")
		}
		return os.Open(exports[path])
	})
	for path, file := range exports {
		if file != "" && m.isPublic(path) {
			if m.public[path], err = m.compiled.Import(path); err != nil {
				return nil, fmt.Errorf("importing %s, %w", path, err)
			}
		}
	}
	return m, nil
}

func (m *Module) owns(pkg *types.Package) bool {
	return pkg != nil && strings.HasPrefix(pkg.Path(), m.path+"/")
}

func (m *Module) isPublic(path string) bool {
	return strings.HasPrefix(path, m.path+"/pkg/") && !strings.Contains(path+"/", "/internal/")
}

func (m *Module) relative(path string) string { return strings.TrimPrefix(path, m.path+"/") }

// Breaks describes each incompatible change since the declarations were recorded. The module is of no use afterwards.
func (m *Module) Breaks(declarations []byte) ([]string, error) {
	release := &recording{module: m, sources: map[string][]byte{}, checked: map[string]*types.Package{}}
	for _, file := range txtar.Parse(declarations).Files {
		release.sources[m.path+"/"+file.Name] = file.Data
	}
	var breaks []string
	pairs := map[*types.Package]*types.Package{}
	for _, path := range slices.Sorted(slices.Values(lo.Keys(release.sources))) {
		before, err := release.Import(path)
		if err != nil {
			return nil, err
		}
		if after := m.public[path]; after != nil {
			pairs[before] = after
		} else if m.isPublic(path) {
			breaks = append(breaks, "go "+m.relative(path)+": removed")
		}
	}
	m.seeThroughAliases(pairs)
	for before, after := range pairs {
		for _, change := range apidiff.Changes(before, after).Changes {
			if !change.Compatible {
				breaks = append(breaks, fmt.Sprintf("go %s: %s", m.relative(before.Path()), strings.ReplaceAll(change.Message, m.path+"/", "")))
			}
		}
	}
	slices.Sort(breaks)
	return breaks, nil
}

// seeThroughAliases gives a type that has moved the name by which users know it. apidiff would otherwise call the move
// a break, and never look at the type's fields and methods.
func (m *Module) seeThroughAliases(pairs map[*types.Package]*types.Package) {
	ordered := slices.SortedFunc(slices.Values(lo.Keys(pairs)), func(a, b *types.Package) int { return strings.Compare(a.Path(), b.Path()) })
	for _, before := range ordered {
		for _, name := range before.Scope().Names() {
			released, present := m.namedType(before, name), m.namedType(pairs[before], name)
			if released == nil || present == nil {
				continue
			}
			if !m.isPublic(released.Obj().Pkg().Path()) {
				rename(released, before, name)
			}
			if released.Obj().Pkg() == before && released.Obj().Name() == name {
				rename(present, pairs[before], name)
			}
		}
	}
}

// namedType is the type of this module that an exported name stands for, or nil.
func (m *Module) namedType(pkg *types.Package, name string) *types.Named {
	if object, ok := pkg.Scope().Lookup(name).(*types.TypeName); ok && object.Exported() {
		if named, ok := types.Unalias(object.Type()).(*types.Named); ok && m.owns(named.Obj().Pkg()) {
			return named
		}
	}
	return nil
}

func rename(named *types.Named, pkg *types.Package, name string) {
	*named.Obj() = *types.NewTypeName(token.NoPos, pkg, name, named)
}

// recording imports our packages as they were released, and those of others as they are now.
type recording struct {
	module  *Module
	sources map[string][]byte
	checked map[string]*types.Package
}

func (r *recording) Import(path string) (*types.Package, error) {
	if r.sources[path] == nil {
		return r.module.compiled.Import(path)
	}
	if r.checked[path] != nil {
		return r.checked[path], nil
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, r.module.relative(path), r.sources[path], parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: r, IgnoreFuncBodies: true, Error: func(fault error) {
		// A soft error is one such as a function with no body.
		if typed, ok := errors.AsType[types.Error](fault); !ok || !typed.Soft {
			err = errors.Join(err, fault)
		}
	}}
	r.checked[path], _ = config.Check(path, positions, []*ast.File{file}, nil)
	return r.checked[path], err
}
