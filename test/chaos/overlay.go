package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// mutationVariable turns one mutation on. All are in one program, since linking the controller is slow.
const mutationVariable = "CHAOS_MUTATION"

// overlay has, by path, the files that mutations change or add.
type overlay map[string][]byte

func mutatedSources(root string, mutations []*mutation) (overlay, error) {
	sources := overlay{}
	for _, m := range mutations {
		if err := sources.add(filepath.Join(root, m.pkg), m); err != nil {
			return nil, fmt.Errorf("applying mutation %s to %s in %s, %w", m.name, m.function, m.pkg, err)
		}
	}
	return sources, nil
}

// add looks through the whole package, so that a function may move between its files.
func (o overlay) add(dir string, m *mutation) error {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return err
	}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		source, changed := o[path]
		if !changed {
			if source, err = os.ReadFile(path); err != nil {
				return err
			}
		}
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && nameOf(function) == m.function {
				o[filepath.Join(dir, "chaos_mutation.go")] = fmt.Appendf(nil, "package %s\nimport \"os\"\nvar chaosMutation = os.Getenv(%q)\n", file.Name, mutationVariable)
				body := positions.Position(function.Body.Lbrace).Offset + 1
				// Formatting parses the result.
				o[path], err = format.Source(slices.Concat(source[:body], m.prologue(function), source[body:]))
				return err
			}
		}
	}
	return errors.New("there is no such function, so name its successor in test/chaos/mutations.go")
}

// nameOf returns a function's name, after that of its receiver's type and a dot if it has one.
func nameOf(function *ast.FuncDecl) string {
	if function.Recv != nil {
		for node := range ast.Preorder(function.Recv.List[0].Type) {
			if receiver, ok := node.(*ast.Ident); ok {
				return receiver.Name + "." + function.Name.Name
			}
		}
	}
	return function.Name.Name
}

// prologue leaves the $ on a parameter that the function does not have, so that the result does not parse.
func (m *mutation) prologue(function *ast.FuncDecl) []byte {
	names := map[string]string{}
	if function.Recv != nil && len(function.Recv.List[0].Names) > 0 {
		names["0"] = function.Recv.List[0].Names[0].Name
	}
	position := 0
	for _, field := range function.Type.Params.List {
		for _, name := range field.Names {
			position++
			names[strconv.Itoa(position)] = name.Name
		}
	}
	statements := os.Expand(m.first, func(position string) string { return cmp.Or(names[position], "$"+position) })
	return fmt.Appendf(nil, "\nif chaosMutation == %q {\n%s\n}\n", m.name, statements)
}
