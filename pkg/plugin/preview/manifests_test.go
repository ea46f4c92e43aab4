package preview

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const (
	classYAML = `apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: a}
spec:
  amiFamily: Custom
  userData: |
    ## template: karpenter
    é {{ .Labels.team }}
    ---
`
	poolYAML = `apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: p}
spec:
  template:
    metadata: {labels: {team: etl}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: a}
`
	bothYAML = classYAML + "---\n" + poolYAML
)

func run(t *testing.T, request Request, files ...string) (Result, error) {
	var manifests Manifests
	for _, file := range files {
		if err := manifests.Read(strings.NewReader(file)); err != nil {
			return Result{}, err
		}
	}
	return manifests.Render(t.Context(), request)
}

func asJSON(document string) string { return string(lo.Must(yaml.YAMLToJSON([]byte(document)))) }

func asUTF16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	return lo.Must(unicode.UTF16(order, mark).NewEncoder().String(text))
}

func TestFilesAsPeopleKeepThem(t *testing.T) {
	crlf := strings.ReplaceAll(bothYAML, "\n", "\r\n")
	list := `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON(poolYAML) + ",\n\t" + asJSON(classYAML) + "]}"
	for name, files := range map[string][]string{
		"two documents":      {bothYAML},
		"two files":          {poolYAML, classYAML},
		"the same twice":     {bothYAML, classYAML},
		"empty documents":    {"# Source: chart\n---\n---\n" + classYAML + "...\n--- # pool\n" + poolYAML + "---"},
		"CRLF":               {crlf},
		"CR":                 {strings.ReplaceAll(bothYAML, "\n", "\r")},
		"BOM":                {"\uFEFF" + classYAML + "\uFEFF---\n" + poolYAML},
		"UTF-16LE":           {asUTF16(unicode.LittleEndian, unicode.UseBOM, crlf)},
		"UTF-16BE":           {asUTF16(unicode.BigEndian, unicode.UseBOM, crlf)},
		"UTF-16 without BOM": {asUTF16(unicode.LittleEndian, unicode.IgnoreBOM, crlf)},
		"JSON List":          {"\uFEFF" + list},
		"JSON escapes":       {strings.ReplaceAll(list, "/", `\/`)},
		"YAML List":          {string(lo.Must(yaml.JSONToYAML([]byte(list))))},
		"JSON array":         {"[" + asJSON(classYAML) + "," + asJSON(poolYAML) + "]"},
		"JSON stream":        {asJSON(classYAML) + "\n" + asJSON(poolYAML)},
		"JSON among YAML":    {asJSON(classYAML) + "\n---\n" + asJSON(poolYAML)},
		"merge key":          {strings.Replace(bothYAML, "{labels: {team: etl}}", "{annotations: &a {team: x}, labels: {<<: *a, team: etl}}", 1)},
		"other kinds": {"kind: ConfigMap\ndata: {{ not yaml\n---\nA NodePool\n---\napiVersion: hypershift.openshift.io/v1beta1\nkind: NodePool\n---\n" +
			"kind: CustomResourceDefinition\nspec: {names: {kind: EC2NodeClass}}\n---\n" + bothYAML},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(run(t, Request{}, files...)).To(HaveField("UserData", "é etl\n---\n"))
		})
	}
}

func TestBadFiles(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(bothYAML, old, replacement, 1) }
	for want, file := range map[string]string{
		"the input has no EC2NodeClass":                       poolYAML,
		"line 8 is not UTF-8 or UTF-16 text":                  edited("é", "\xe9"),
		"not valid YAML: near line 12: did not find":          edited("{name: p}", "{name: p]"),
		"line 1 is a Markdown fence":                          "```yaml\n" + bothYAML + "```",
		"line 4 has a no-break space":                         edited("spec:\n", "spec:\u00a0\n"),
		"line 15 is indented with a tab":                      edited("  template:", "\ttemplate:"),
		"not valid JSON: line 3":                              asJSON(classYAML) + "\n{\"kind\": \"NodePool\",\n}",
		`line 10 repeats the key "apiVersion"`:                classYAML + poolYAML,
		`at line 1, the EC2NodeClass is not valid: unknown`:   edited("userData", "userdata"),
		"at line 10, the NodePool is not valid: json: cannot": edited("team: etl", "team: 1"),
		"write karpenter.sh/v1":                               edited("karpenter.sh/v1", "karpenter.sh/v1beta1"),
		"the NodePool has no metadata.name":                   edited("{name: p}", "{}"),
		"EC2NodeClass a differs from an earlier one":          classYAML + "---\n" + edited("é", "e"),
		"over the limit of 32 MiB":                            strings.Repeat("#", maxFileBytes+1),
		"lists nest more than 4 deep":                         `[[[[[[["NodePool"]]]]]]]`,
		`"AL2023" is not an AMI alias`:                        edited("amiFamily: Custom", "amiSelectorTerms: [{alias: AL2023}]"),
		"spec.amiFamily is needed":                            edited("amiFamily: Custom", "role: a"),
		`spec.amiFamily is "custom"`:                          edited("Custom", "custom"),
		"spec.networkInterfaces has an empty item":            edited("Custom", "Custom\n  networkInterfaces: [null]"),
		"evictionHard":                                        edited("Custom", "Custom\n  kubelet: {evictionHard: {memory.available: lots%}}"),
		"NodePool p: invalid value":                           bothYAML + "      requirements: [{key: size, operator: Gt}]\n",
		"EC2NodeClass a: spec.userData line 2: unknown field": edited(".Labels", ".Label"),
	} {
		t.Run(want, func(t *testing.T) {
			NewWithT(t).Expect(run(t, Request{}, file)).Error().To(MatchError(ContainSubstring(want)))
		})
	}
}

func TestChoosing(t *testing.T) {
	classB := strings.NewReplacer("name: a", "name: b", "é", "b").Replace(classYAML)
	poolQ := strings.NewReplacer("name: p", "name: q", "name: a", "name: b", "etl", "web").Replace(poolYAML)
	for _, c := range []struct {
		request Request
		files   []string
		want    string
	}{
		{Request{}, []string{classYAML}, "é \n"},
		{Request{}, []string{bothYAML, classB}, "é etl"},
		{Request{}, []string{bothYAML, poolQ}, "é etl"},
		{Request{NodePool: "q"}, []string{bothYAML, classB, poolQ}, "b web"},
		{Request{NodeClass: "b"}, []string{bothYAML, classB, poolQ}, "b web"},
		{Request{}, []string{bothYAML, classB, poolQ}, "choose a pool with --nodepool: p, q"},
		{Request{}, []string{classYAML, classB}, "choose a class with --nodeclass: a, b"},
		{Request{NodePool: "x"}, []string{bothYAML}, `the input has no NodePool "x"; it has: p`},
		{Request{NodeClass: "x"}, []string{bothYAML}, `the input has no EC2NodeClass "x"; it has: a`},
		{Request{NodePool: "q"}, []string{classYAML, poolQ}, `the nodeClassRef of NodePool q is "b", which is not in the input`},
		{Request{NodePool: "p", NodeClass: "b"}, []string{bothYAML, classB}, `the nodeClassRef of NodePool p is "a", not "b"`},
	} {
		result, err := run(t, c.request, c.files...)
		if err != nil {
			result.UserData = err.Error()
		}
		NewWithT(t).Expect(result.UserData).To(HavePrefix(c.want))
	}
}

func FuzzManifests(f *testing.F) {
	f.Add(bothYAML + "      requirements: [{key: size, operator: Gt, values: ['1']}]\n")
	f.Add(asJSON(classYAML))
	f.Fuzz(func(t *testing.T, file string) {
		if result, err := run(t, Request{InstanceType: "m5.large"}, file); err == nil {
			NewWithT(t).Expect(result.Notes).NotTo(BeEmpty())
		}
	})
}
