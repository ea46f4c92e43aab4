package plugin

import (
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/internal/classspec"
	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/plugin/internal/inspect"
)

const barePool = `{"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "web"}}`

// A pipeline takes 1 for differences, and would pass over an error that ended so.
func TestNoErrorOfDiffEndsWithOne(t *testing.T) {
	for _, c := range []struct{ line, input, says string }{
		{"diff", "", "put -f before"},
		{"diff a.yaml", "", "put -f before"},
		{"diff -f - --unknown", "", "unknown flag"},
		{"diff -f - -o xml", "", "write json or yaml"},
		{"diff -f - --field-manager flux", barePool, "need --server-side"},
		{"diff -f missing.yaml", "", "missing.yaml"},
		{"diff -f -", "{apiVersion: v1, kind: ConfigMap}", "no EC2NodeClass or NodePool"},
		{"diff -f -", strings.Replace(barePool, "metadata", "metdata", 1), "metdata"},
		{"diff -f -", barePool, "no cluster"},
	} {
		streams, in, out, errOut := genericiooptions.NewTestIOStreams()
		in.WriteString(c.input)
		s := &session{IOStreams: streams, connect: func() (client.WithWatch, error) { return nil, errors.New("no cluster") }}
		g := NewWithT(t)
		g.Expect(s.execute(t.Context(), newRootCommand(s), strings.Fields(c.line))).To(Equal(2), c.line)
		g.Expect(errOut.String()).To(ContainSubstring(c.says))
		g.Expect(out.String()).To(BeEmpty())
	}
}

func TestDiffRefusesTheFilesThatRenderDoes(t *testing.T) {
	const pool = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: web}\n"
	for says, input := range map[string]string{
		"what follows the ...":    pool + "...\n" + pool,
		"write NodePool":          strings.Replace(pool, "NodePool", "Nodepool", 1),
		"over the limit of 8 MiB": strings.Repeat(pool+"---\n", 200_000),
		"aliases take it over":    "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 3000) + "]",
	} {
		streams, in, _, errOut := genericiooptions.NewTestIOStreams()
		in.WriteString(input)
		g, s := NewWithT(t), &session{IOStreams: streams}
		g.Expect(s.execute(t.Context(), newRootCommand(s), []string{"diff", "-f", "-"})).To(Equal(2))
		_, _, fromRender := runRender(t, input, "-f", "-")
		g.Expect(errOut.String()).To(And(ContainSubstring(says), Equal(fromRender)))
	}
}

func TestDiffSpellsOutControlCharacters(t *testing.T) {
	var out strings.Builder
	writeImpact(&out, inspect.Impact{
		Edits:    []inspect.Edit{{Target: "EC2NodeClass/a", Fields: []classspec.Difference{{Path: "spec.tags.\x1b[2J", After: []byte("\"\u202e\"")}}}},
		UserData: []inspect.UserDataDiff{{Diff: "+\x1b[2J\n", Invalid: "\x1b[2J", Warnings: []string{"\x1b[2J"}}},
	})
	NewWithT(t).Expect(out.String()).To(And(ContainSubstring(`+ spec.tags.\x1b[2J: "\u202e"`), Not(ContainSubstring("\x1b"))))
}
