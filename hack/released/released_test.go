package released

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"golang.org/x/tools/txtar"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const library = `
-- go.mod --
module example.test/m
go 1.26
-- pkg/a/a.go --
package a
const Key, Half = "key", 0.5
type Source interface{ Read() Release }
func Any(all func(func() bool)) bool { for range all { return true }; return false }
func First[T any](all []T) T { return all[0] }
-- pkg/a/release.go --
package a
type Release struct{ Name string; age int }
func (Release) Newer(Release) bool { return true }
-- pkg/b/b.go --
package b
import "example.test/m/pkg/a"
type Plan struct{ a.Release; steps []int }
func Choose(a.Release) Plan { return Plan{} }
`

var movedLibrary = strings.Replace(library, "-- pkg/a/release.go --\npackage a", `-- pkg/a/alias.go --
package a
import "example.test/m/internal/ami"
type Release = ami.Release
-- internal/ami/release.go --
package ami`, 1)

func load(t *testing.T, source string) *Module {
	dir := t.TempDir()
	NewWithT(t).Expect(os.CopyFS(dir, lo.Must(txtar.FS(txtar.Parse([]byte(source)))))).To(Succeed())
	return lo.Must(Load(t.Context(), dir))
}

// edit replaces some text. It is a break if the check is to say something.
type edit struct{ old, replacement, want string }

func (e edit) test(t *testing.T, original string, breaks func(t *testing.T, edited string) []string) {
	t.Run(lo.CoalesceOrEmpty(e.want, "compatible"), func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(original).To(ContainSubstring(e.old))
		found := breaks(t, strings.ReplaceAll(original, e.old, e.replacement))
		if e.want == "" {
			g.Expect(found).To(BeEmpty())
		} else {
			g.Expect(found).To(ContainElement(ContainSubstring(e.want)))
		}
	})
}

func TestGoNames(t *testing.T) {
	since := func(source string) func(*testing.T, string) []string {
		recorded := load(t, source).Declarations()
		return func(t *testing.T, edited string) []string { return lo.Must(load(t, edited).Breaks(recorded)) }
	}
	sinceRelease := since(library)
	for _, e := range []edit{
		{"Name string;", "Name, Family string;", ""},
		{"Choose", "choose", "go pkg/b: Choose: removed"},
		{"pkg/b/", "pkg/c/", "go pkg/b: removed"},
		{"Choose(a.Release)", "Choose(*a.Release)", "Choose: changed from"},
		{`"key"`, `"other"`, "Key: value changed"},
		{"Read() Release", "Read() Release; Close()", "Source.Close: added"},
	} {
		e.test(t, library, sinceRelease)
	}
	for _, e := range []edit{
		{"age int", "age int64", ""},
		{"Name string", "Name int", "go pkg/a: Release.Name: changed from string to int"},
		{"Newer", "newer", "Release.Newer: removed"},
		{"age int", "ages []int", "Release: old is comparable, new is not"},
	} {
		e.test(t, movedLibrary, sinceRelease)
	}
	sinceMove := since(movedLibrary)
	edit{"ami", "image", ""}.test(t, movedLibrary, sinceMove)
	edit{"Name string", "Title string", "Release.Name: removed"}.test(t, movedLibrary, sinceMove)
}

func TestFields(t *testing.T) {
	const crd = `
spec:
  names: {kind: Policy, shortNames: [pol]}
  scope: Cluster
  versions:
  - name: v1
    served: true
    schema:
      openAPIV3Schema:
        required: [name]
        properties:
          name: {type: string, maxLength: 63}
          mode: {type: string, enum: [Auto, Manual], default: Auto}
          stages: {type: array, items: {properties: {nodes: {type: integer, minimum: 1}}}}`
	names := func(text string) Names {
		var definition apiextensionsv1.CustomResourceDefinition
		lo.Must0(yaml.UnmarshalStrict([]byte(text), &definition))
		names := Names{}
		names.AddKind(definition)
		return names
	}
	recorded := lo.Must(ParseNames(names(crd).Text()))
	for _, e := range []edit{
		{"63", "100", ""},
		{"minimum: 1", "minimum: 0", ""},
		{", maxLength: 63", "", ""},
		{"[name]", "[]", ""},
		{"Manual]", "Manual, Never]", ""},
		{"{nodes:", "{check: {required: [url], properties: {url: {type: string}}}, nodes:", ""},
		{"nodes:", "count:", "field v1.Policy.stages[].nodes: removed"},
		{"integer", "string", "type changed from integer to string"},
		{"[name]", "[name, mode]", "field v1.Policy: required gained mode"},
		{", Manual", "", `enum lost "Manual"`},
		{"maxLength: 63", "enum: [a]", `enum changed from none to "a"`},
		{"default: Auto", "default: Manual", `default changed from "Auto" to "Manual"`},
		{"minimum: 1", "minimum: 1, default: 1", "default changed from none to 1"},
		{"63", "9", "maxLength changed from 63 to 9"},
		{"minimum: 1", "minimum: 2", "minimum changed from 1 to 2"},
		{"type: array", "type: array, maxItems: 8", "maxItems changed from none to 8"},
		{"type: array", "type: array, x-kubernetes-list-type: set", "listType changed"},
		{"63", "63, pattern: ^a", "pattern gained ^a"},
		{"63", "63, x-kubernetes-validations: [{rule: self == oldSelf}]", "rule gained self == oldSelf"},
		{"served: true", "served: false", "kind v1.Policy: removed"},
		{"Cluster", "Namespaced", "scope changed"},
		{"[pol]", "[]", "alias lost pol"},
	} {
		e.test(t, crd, func(_ *testing.T, edited string) []string { return names(edited).Breaks(recorded) })
	}
}

func TestVerbs(t *testing.T) {
	const plugin = "pause stop timeout t 1m"
	names := func(description string) Names {
		words, names := strings.Split(description, " "), Names{}
		names.AddVerbs(func(verb []string) string {
			root, group := &cobra.Command{Use: "karpenter"}, &cobra.Command{Use: "ami"}
			leaf := &cobra.Command{Use: words[0], Aliases: words[1:2], Run: func(*cobra.Command, []string) {}}
			leaf.Flags().StringP(words[2], words[3], words[4], "How long to wait.")
			group.AddCommand(leaf)
			root.AddCommand(group)
			var help strings.Builder
			root.SetOut(&help)
			root.SetArgs(append(verb, "--help"))
			lo.Must0(root.Execute())
			return help.String()
		})
		return names
	}
	for _, e := range []edit{
		{"pause", "pause", ""},
		{"pause", "hold", "verb karpenter ami pause: removed"},
		{"stop", "halt", "alias lost stop"},
		{"timeout", "wait", "verb karpenter ami pause --timeout: removed"},
		{" t ", "  ", "shorthand lost t"},
		{"1m", "2m", `default changed from "1m" to "2m"`},
	} {
		e.test(t, plugin, func(_ *testing.T, edited string) []string { return names(edited).Breaks(names(plugin)) })
	}
}

func TestFlags(t *testing.T) {
	const controller = "poll-interval POLL_INTERVAL 1m"
	t.Setenv("POLL_INTERVAL", "5m")
	names := func(description string) Names {
		words, names := strings.Fields(description), Names{}
		names.AddFlags(func() *flag.FlagSet {
			set := flag.NewFlagSet("controller", flag.ContinueOnError)
			set.String(words[0], lo.CoalesceOrEmpty(os.Getenv(words[1]), words[2]), "")
			return set
		})
		return names
	}
	recorded := names(controller)
	for _, e := range []edit{
		{"1m", "1m", ""},
		{"poll-interval", "interval", "flag --poll-interval: removed"},
		{"POLL_INTERVAL", "POLL_EVERY", "variable changed from POLL_INTERVAL to none"},
		{"1m", "2m", "default changed from 1m to 2m"},
	} {
		e.test(t, controller, func(_ *testing.T, edited string) []string { return names(edited).Breaks(recorded) })
	}
}

func TestCheckListsWhatIsNotAccepted(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	recorded := Names{"key example.test/paused": {}, "metric nodes": {"labels": {"pool"}}, "metric rolls": {}}
	g.Expect(Record(dir, load(t, library), recorded)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, acceptedFile), []byte("# Why.\nmetric rolls: removed\n"), 0o600)).To(Succeed())

	g.Expect(Check(dir, load(t, library), recorded)).To(Succeed())
	g.Expect(Check(dir, load(t, strings.ReplaceAll(library, "First", "Head")), Names{"metric nodes": {"labels": {"nodepool"}}})).To(MatchError(ContainSubstring(
		"\n\ngo pkg/a: First: removed\nkey example.test/paused: removed\nmetric nodes: labels changed from pool to nodepool\n\n")))
}
