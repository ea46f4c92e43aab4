package userdata

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"
)

func TestFunctions(t *testing.T) {
	expectTexts(t, testNode(), map[string]string{
		`{{ keys .Labels | join "," }} {{ values .Labels | join "," }}`:    "app,team etl,batch",
		`{{ hasKey .Labels "team" }} {{ omit .Labels "team" | toJson }}`:   `true {"app":"etl"}`,
		`{{ merge (dict "a" 1) (dict "a" 2 "b" 2) | toJson }}`:             `{"a":1,"b":2}`,
		`{{ mergeOverwrite (dict "a" 1) (dict "a" 2) | toJson }}`:          `{"a":2}`,
		`{{ "a\nb" | indent (add 1 1) }}`:                                  "  a\n  b",
		`{{ required "no" 0 }} {{ required "no" false }}`:                  "0 false",
		`{{ shellQuote "it's" }}`:                                          `'it'\''s'`,
		`{{ dataURL "hi" }} {{ b64enc "hi" | b64dec }}`:                    "data:;base64,aGk= hi",
		`{{ secret "join" "token" }}`:                                      "<secret:join/token>",
		`{{ (urlParse .ClusterEndpoint).host }}`:                           "api.example:6443",
		`{{ semverCompare ">=1.31" .KubernetesVersion }}`:                  "true",
		`{{ regexReplaceAll "^https://(.*):.*" .ClusterEndpoint "$1" }}`:   "api.example",
		`{{ (fromJson "{\"a\": [1]}").a | toYaml }}`:                       "- 1",
		`{{ eq .CapacityType "on-demand" "spot" }} {{ lt 1 1.5 }}`:         "true true",
		`{{ toStrings .Taints | first }}`:                                  "dedicated=batch:NoSchedule",
		`{{ printf "%.24q" .KubeletArgs }} {{ trunc 13 .KubeletArgs }}`:    `"--cluster-dns=10.100.0.1" --cluster-dns`,
		`{{ range 5 }}{{ if eq . 3 }}{{ break }}{{ end }}{{ . }}{{ end }}`: "012",

		`{{ define "x" }}<{{ . }}>{{ end }}{{ include "x" "a" | upper }}{{ template "x" "b" }}`: "<A><b>",
		`{{ list "yes" "1.0" "0755" "" "a: b" "plain" | toYaml }}`:                              "- \"yes\"\n- \"1.0\"\n- \"0755\"\n- \"\"\n- \"a: b\"\n- plain",
	})
}

func TestValuesWorkAsLiteralsDo(t *testing.T) {
	expectTexts(t, testNode(), map[string]string{
		`{{ range .Taints }}{{ has .Effect (list "NoSchedule") }} {{ end }}`:                              "true false ",
		`{{ has .Kubelet.MaxPods (list 29 58) }}`:                                                         "true",
		`{{ dig "team" "none" .Labels }} {{ dig "l" "x" "none" (dict "l" .Labels) }}`:                     "batch none",
		`{{ $l := deepCopy .Labels }}{{ $_ := set $l "a" "b" }}{{ $_ := unset $l "app" }}{{ toJson $l }}`: `{"a":"b","team":"batch"}`,
		`{{ $_ := set .KubeletConfig "maxPods" 5 }}{{ .KubeletConfig.maxPods }}`:                          "5",
		`{{ define "userData" }}x{{ end }}{{ include "userData" . }}`:                                     "x",
		`{{ printf "%d%% %s" 5 "%!s(int=1)" }}`:                                                           "5% %!s(int=1)",
	})
}

func TestLargeNumbersPrintInFull(t *testing.T) {
	expectTexts(t, testNode(), map[string]string{
		`{{ (fromJson "{\"id\": 123456789012}").id }} {{ floor 25000000.5 }} {{ 0.5 }}`:  "123456789012 25000000 0.5",
		`{{ $n := mulf 1000 1000 }}{{ quote $n }} {{ print $n $n }} {{ shellQuote $n }}`: `"1000000" 1000000 1000000 '1000000'`,
		`{{ printf "%v %.1f" 1e6 1e6 }} {{ list 1e6 | join "," }} {{ toYaml 1e6 }}`:      "1000000 1000000.0 1000000 1000000",
	})
}

func TestNoFunctionSeesTheEnvironmentNetworkClockOrChance(t *testing.T) {
	for _, name := range strings.Fields(`env expandenv getHostByName now date ago unixEpoch randAlpha randInt randBytes uuidv4 shuffle
		genCA genPrivateKey genSelfSignedCert bcrypt htpasswd encryptAES derivePassword osBase`) {
		fault := faultOf(t, header+"{{ if false }}{{ "+name+" }}{{ end }}", testNode(), nil)
		NewWithT(t).Expect(fault.Error()).To(HavePrefix(`spec.userData line 2: function "` + name + `" is not allowed`))
	}
}

func TestEveryFunctionExistsAndIsDocumented(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../../docs/userdata.md")
	g.Expect(err).NotTo(HaveOccurred())
	_, section, _ := strings.Cut(string(page), "\n## Functions\n")
	section, _, _ = strings.Cut(section, "\n## ")
	documented := lo.Map(regexp.MustCompile("`(\\w+)[` ]").FindAllStringSubmatch(section, -1), func(match []string, _ int) string { return match[1] })
	for name, f := range library {
		g.Expect(f.implementation.IsValid()).To(BeTrue(), name)
		g.Expect(slices.Contains(documented, withoutMust(name))).To(BeTrue(), "%s is not in docs/userdata.md", name)
	}
	for name := range costs {
		g.Expect(library).To(HaveKey(name))
	}
}
