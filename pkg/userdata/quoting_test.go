package userdata

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	yaml12 "go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
	yaml11 "sigs.k8s.io/yaml"
)

var awkwardPieces = []string{
	"'", `"`, " ", "  ", "<", ">", "$", "$HOME", "$(id)", "`id`", "\n", "\r\n", "\t", `\`, `\n`, "#", ": ", "- ", "---", ",", "=", "*", "&", ";", "|", "~",
	"{", "}", "{{", "[", "%", "!", "yes", "No", "null", "0755", "1e3", "0x1f", "1:30", "2026-12-25", ".inf", "<<", "é", "日本", "😀",
	"\u0085", "\u2028", "\uFEFF", "\x1b", "\a", "\v", "\u00a0", "\uFFFE", "\U000E0001", "\x7f", "a", "b/c", strings.Repeat("long ", 40),
}

func forAwkwardText(t *testing.T, check func(g Gomega, text string)) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	texts := append([]string{""}, awkwardPieces...)
	for range 400 {
		texts = append(texts, strings.Join(lo.Times(1+random.IntN(6), func(int) string { return awkwardPieces[random.IntN(len(awkwardPieces))] }), ""))
	}
	for _, text := range texts {
		check(NewWithT(t), text)
	}
}

func withValue(g Gomega, body, value string) string {
	output, err := render(header+`{{ $v := secret "a" "b" }}`+body, testNode(), secretOf(value))
	g.Expect(err).NotTo(HaveOccurred(), "%q", value)
	return output.Text
}

// shellWords parses one simple command, and expands its arguments. Nothing is run: a substitution is an error.
func shellWords(g Gomega, arguments string) []string {
	// This parser, unlike a shell, drops the CR of a CRLF, so a private character stands in for it.
	const carriageReturn = "\uE000"
	file, err := syntax.NewParser().Parse(strings.NewReader("command "+strings.ReplaceAll(arguments, "\r", carriageReturn)), "")
	g.Expect(err).NotTo(HaveOccurred(), arguments)
	g.Expect(file.Stmts).To(HaveExactElements(And(HaveField("Redirs", BeEmpty()), HaveField("Cmd", BeAssignableToTypeOf(&syntax.CallExpr{})))), arguments)
	words, err := expand.Fields(&expand.Config{Env: expand.ListEnviron("HOME=/expanded")}, file.Stmts[0].Cmd.(*syntax.CallExpr).Args[1:]...)
	g.Expect(err).NotTo(HaveOccurred(), arguments)
	return lo.Map(words, func(word string, _ int) string { return strings.ReplaceAll(word, carriageReturn, "\r") })
}

func TestShellQuoteReadsBack(t *testing.T) {
	forAwkwardText(t, func(g Gomega, text string) {
		g.Expect(shellWords(g, withValue(g, "{{ shellQuote $v }} last", text))).To(Equal([]string{text, "last"}))
	})
}

func TestKubeletArgsReadBack(t *testing.T) {
	forAwkwardText(t, func(g Gomega, text string) {
		node := testNode()
		node.Labels["team"], node.Taints[1].Value = text, text
		bare := strings.Split(textOf(t, `{{ join "\x00" .KubeletArgs }}`, node), "\x00")
		g.Expect(bare).To(ContainElement("--node-labels=app=etl,karpenter.sh/do-not-sync-taints=true,team=" + text))
		g.Expect(shellWords(g, textOf(t, "{{ .KubeletArgs }}", node))).To(Equal(bare))

		nested := shellWords(g, textOf(t, "{{ shellQuote .KubeletArgs }}", node))
		g.Expect(nested).To(HaveLen(1))
		g.Expect(shellWords(g, nested[0])).To(Equal(bare))
	})
}

type nestedText struct {
	Scalar string
	Nested map[string][]string
}

func TestToYAMLReadsBack(t *testing.T) {
	forAwkwardText(t, func(g Gomega, text string) {
		rendered := []byte(withValue(g, "scalar: {{ toYaml $v }}\nnested:{{ dict $v (list $v) | toYaml | nindent 4 }}\n", text))
		want := nestedText{Scalar: text, Nested: map[string][]string{text: {text}}}

		var typed nestedText
		g.Expect(yaml12.Unmarshal(rendered, &typed)).To(Succeed(), "%s", rendered)
		g.Expect(typed).To(Equal(want), "%s", rendered)

		// By way of JSON, so that text which YAML 1.1 takes for a number or a boolean fails.
		converted, err := yaml11.YAMLToJSON(rendered)
		g.Expect(err).NotTo(HaveOccurred(), "%s", rendered)
		typed = nestedText{}
		g.Expect(json.Unmarshal(converted, &typed)).To(Succeed(), "%s", rendered)
		g.Expect(typed).To(Equal(want), "%s", rendered)
	})
}

func TestToJSONReadsBack(t *testing.T) {
	forAwkwardText(t, func(g Gomega, text string) {
		for _, name := range []string{"toJson", "toRawJson", "toPrettyJson"} {
			var read nestedText
			g.Expect(json.Unmarshal([]byte(withValue(g, `{{ dict "scalar" $v "nested" (dict $v (list $v)) | `+name+` }}`, text)), &read)).To(Succeed())
			g.Expect(read).To(Equal(nestedText{Scalar: text, Nested: map[string][]string{text: {text}}}))
		}
	})
}

func TestDataURLReadsBack(t *testing.T) {
	forAwkwardText(t, func(g Gomega, text string) {
		encoded := strings.TrimPrefix(withValue(g, "{{ dataURL $v }}", text+"\xff"), "data:;base64,")
		g.Expect(base64.StdEncoding.DecodeString(encoded)).To(BeEquivalentTo(text + "\xff"))
	})
}
