package userdata

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

func TestFaultsGiveTheLineAndCause(t *testing.T) {
	for body, want := range map[string]string{
		"{{ .ClusterName":                         "line 5: unclosed action",
		"{{ .ClusterName\n\n":                     "line 7: unclosed action started on line 5",
		"{{ end }}":                               "line 5: unexpected {{end}}",
		"{{ .Clustername }}":                      "line 5: unknown field .Clustername; write .ClusterName",
		"{{ if false }}\n{{ .Zone }}{{ end }}":    "line 6: unknown field .Zone; the fields are .ClusterName",
		"{{ .Kubelet.MaxPod }}":                   "line 5: unknown field .MaxPod; the fields are .ClusterDNS .MaxPods",
		"{{ range .Taints }}{{ .Region }}{{end}}": "line 5: unknown field .Region; inside range and with, write $.Region",
		"{{ v1.region }}":                         `line 5: function "v1" is not defined; if this text is meant for the node, choose other delimiters`,
		"{{ _step -1 }}":                          `line 5: function "_step" is not defined`,
		"{{ call .Labels }}":                      `line 5: function "call" is not defined`,
		`{{ template "x" }}`:                      `line 5: no template named "x" is defined`,
		`{{ include "x" . }}`:                     `line 5: no template named "x" is defined`,
		`{{ .Labels "a" }}`:                       "line 5: .Labels is not a function",
		`{{ required "set a ring" .Labels.x }}`:   "line 5: set a ring",
		`{{ indent "a" "b" }}`:                    "line 5: error calling indent: argument 1 must be a whole number, not text",
		`{{ upper }}`:                             "line 5: error calling upper: it takes 1 arguments, and was given 0",
		`{{ div 1 0 }}`:                           "line 5: error calling div: runtime error: integer divide by zero",
		`{{ b64dec "!" }}`:                        "line 5: error calling b64dec: illegal base64",
		`{{ fromJson "{" }}`:                      "line 5: error calling fromJson: unexpected end",
		`{{ regexMatch "(" "" }}`:                 "line 5: error calling regexMatch: error parsing regexp",
		`{{ toJson "\xff" }}`:                     "line 5: error calling toJson: the value is not UTF-8 text",
		`{{ list "\xff" | toYaml }}`:              "line 5: error calling toYaml: the value is not UTF-8 text",
		`{{ shellQuote "\x00" }}`:                 "line 5: error calling shellQuote: a shell word cannot hold a NUL",
		`{{ printf "%p" .Labels }}`:               "line 5: error calling printf: %p and * are not supported",
		`{{ printf "%s" .Kubelet.MaxPods }}`:      "line 5: error calling printf: the format does not fit its arguments: %!s(int=29)",
		`{{ printf "%s=%s" "a" }}`:                "line 5: error calling printf: the format does not fit its arguments: %!s(MISSING)",
		`{{ printf "<%d%" 5 }}`:                   "line 5: error calling printf: the format does not fit its arguments: %!(NOVERB)",
		`{{ $_ := set .Labels "a" "b" }}`:         "line 5: error calling set: this map cannot be changed; change a copy",
		`{{ $_ := unset .Labels "app" }}`:         "line 5: error calling unset: this map cannot be changed",
		`{{ merge .Kubelet.KubeReserved dict }}`:  "line 5: error calling merge: this map cannot be changed",
		`{{ mergeOverwrite .Labels dict }}`:       "line 5: error calling mergeOverwrite: this map cannot be changed",
		`{{ .Labels.node-role }}`:                 "line 5: bad character U+002D '-'; read a key that is not a plain word with index",
		`{{ lt .Kubelet.PodsPerCore 1 }}`:         "line 5: error calling lt: a value is not set",

		"{{ define \"x\" }}\n{{ .Zone }}{{ end }}\n{{ include \"x\" . }}": "line 6: can't evaluate field Zone",
	} {
		t.Run(body, func(t *testing.T) {
			fault := faultOf(t, "\r\n\n"+header+"#!/bin/sh\r\n"+body, testNode(), nil)
			NewWithT(t).Expect(fault.Error()).To(HavePrefix("spec.userData " + want))
		})
	}
}

func TestAnotherProgramsBracesGetTheHint(t *testing.T) {
	for _, body := range []string{
		"docker inspect --format '{{.State.Pid}}'", "docker inspect -f '{{json .Config}}'", "docker ps --format '{{.Label \"a\"}}'",
		"{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", "{{ $labels.instance }}", "{{ v1.region | default('a b') }}", `{{ ds["a"] }}`, "{{}}",
	} {
		g := NewWithT(t)
		g.Expect(faultOf(t, header+body, testNode(), nil).Error()).To(HaveSuffix(`as in "## template: karpenter delims=<%,%>"`), body)
		g.Expect(render("## template: karpenter delims=<%,%>\n"+body, testNode(), nil)).To(HaveField("Text", body))
	}
}

func TestWarnsOfMalformedOutputAndStillRenders(t *testing.T) {
	g := NewWithT(t)
	output, err := render(header+"#cloud-config\n# {{ .NodeTaints }}\na: *{{ secret \"a\" \"b\" }}\n", testNode(), secretOf("hunter2"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(output.UserData).To(HaveSuffix("*hunter2\n"))
	g.Expect(output.Warnings).To(ConsistOf(And(HaveField("Reason", apis.ReasonUserDataMalformed),
		HaveField("Message", And(ContainSubstring("is not valid YAML"), Not(ContainSubstring("hunter2")))))))
}

func TestSizeLimit(t *testing.T) {
	g := NewWithT(t)
	full := strings.Repeat("123456789012345\n", MaxBytes/16)
	g.Expect(textOf(t, full, testNode())).To(HaveLen(MaxBytes))
	fault := faultOf(t, header+full+"x\ny\n", testNode(), nil)
	g.Expect(fault.Reason).To(Equal(apis.ReasonUserDataSizeLimitExceeded))
	g.Expect(fault.Error()).To(HavePrefix("spec.userData line 1026: the output passes EC2's limit of 16384 bytes"))

	fault = faultOf(t, "## template: karpenter gzip\n{{ range 1000 }}{{ sha256sum . }}{{ end }}", testNode(), nil)
	g.Expect(fault.Reason).To(Equal(apis.ReasonUserDataSizeLimitExceeded))
	g.Expect(fault.Cause).To(ContainSubstring("after gzip"))
}

func TestFaultsNeverQuoteASecret(t *testing.T) {
	const value = "hunter2(hunter2"
	secrets := func(name, key string) (string, error) {
		if name != "a" || key != "b" {
			return "", &Error{Reason: apis.ReasonUserDataSecretUnavailable, Cause: "no " + name + "/" + key}
		}
		return value, nil
	}
	for _, body := range []string{
		"{{ fail $v }}", "{{ fail (b64enc $v) }}", "{{ fail (upper $v) }}", `{{ required $v "" }}`, `{{ regexMatch $v "" }}`,
		"{{ include $v . }}", `{{ secret $v "b" }}`, `{{ secret "a" $v }}`, `{{ semverCompare $v "1" }}`, "{{ range $v }}{{ end }}",
		`{{ urlParse (print ":" $v) }}`, "{{ fromJson $v }}", `{{ if hasPrefix "hunter" $v }}{{ fail $v }}{{ end }}`, "{{ repeat 2000 $v }}",
		`{{ printf "%d" $v }}`, "{{ printf (print $v `%`) 1 }}",
	} {
		t.Run(body, func(t *testing.T) {
			fault := faultOf(t, header+"{{ $v := secret \"a\" \"b\" }}\n"+body, testNode(), secrets)
			g := NewWithT(t)
			g.Expect(fault.Line).To(Equal(3))
			g.Expect(strings.ToLower(fault.Error())).NotTo(ContainSubstring("hunter2"))
			g.Expect(fault.Error()).NotTo(ContainSubstring(base64.StdEncoding.EncodeToString([]byte(value))))
		})
	}
}

func TestFaultAfterASecretKeepsItsCause(t *testing.T) {
	fault := faultOf(t, header+`{{ secret "a" "b" }}{{ required "set a ring" .Labels.ring }}`, testNode(), secretOf("x"))
	NewWithT(t).Expect(fault).To(And(HaveField("Reason", apis.ReasonUserDataRequirementFailed), HaveField("Cause", "set a ring")))
}

func TestUnreadableSecretIsNotAFault(t *testing.T) {
	timeout := errors.New("timeout")
	_, err := render(header+`{{ secret "a" "b" }}`, testNode(), func(string, string) (string, error) { return "", timeout })
	NewWithT(t).Expect(err).To(BeIdenticalTo(timeout))
}

func reasonsOf(warnings []Warning) []string {
	return lo.Map(warnings, func(warning Warning, _ int) string { return warning.Reason })
}

func TestWarnsOfAMissingTaint(t *testing.T) {
	for body, warns := range map[string]bool{
		"{{ .NodeLabels }}":                        true,
		"{{ if false }}{{ .NodeTaints }}{{ end }}": true,
		"{{ .KubeletArgs }}":                       false,
		"{{ .NodeTaints }}":                        false,
		"{{ toYaml .KubeletConfig | dataURL }}":    false,
		"karpenter.sh/unregistered:NoExecute":      false,
	} {
		output, err := render(header+body, testNode(), nil)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(reasonsOf(output.Warnings)).To(Equal(lo.Ternary(warns, []string{apis.ReasonUserDataTaintMissing}, []string{})), body)
	}
	node := testNode()
	node.AMIFamily = awsv1.AMIFamilyAL2023
	NewWithT(t).Expect(render(header, node, nil)).To(HaveField("Warnings", BeEmpty()))
}

func TestWarnsOfSettingsThatFlagsCannotCarry(t *testing.T) {
	g := NewWithT(t)
	node := testNode()
	node.Kubelet["registryPullQPS"] = awsv1.JSONValue(10)
	g.Expect(render(header+"{{ .KubeletArgs }}", node, nil)).To(HaveField("Warnings", ConsistOf(HaveField("Message", ContainSubstring("registryPullQPS")))))
	g.Expect(render(header+"{{ toJson .KubeletConfig }}", node, nil)).To(HaveField("Warnings", BeEmpty()))
}

func TestWarnsOfAMissingMarker(t *testing.T) {
	for _, c := range []struct{ text, family, want string }{
		{"#!/bin/sh\njoin {{ .ClusterName }}", awsv1.AMIFamilyCustom, "line 2 uses .ClusterName"},
		{"{{- range $k, $v := .Labels }}", awsv1.AMIFamilyCustom, "line 1 uses .Labels"},
		{"{{.KubeletArgs}}", awsv1.AMIFamilyCustom, "line 1 uses .KubeletArgs"},
		{"#!/bin/sh\n## template: karpenter\n", awsv1.AMIFamilyAL2023, "line 2 looks like the template marker"},
		{"<b>## template: karpenter\n", awsv1.AMIFamilyAL2, "line 1 looks like the template marker"},
		{"# template: karpenter\n", awsv1.AMIFamilyCustom, "line 1 looks like the template marker"},
		{"docker inspect -f '{{ .Config.Labels }}'", awsv1.AMIFamilyCustom, ""},
		{"## template: jinja\n{{ v1.region }}", awsv1.AMIFamilyCustom, ""},
		{"{{ .ClusterName }}", awsv1.AMIFamilyAL2023, ""},
	} {
		want := lo.Ternary(c.want == "", BeEmpty(), ConsistOf(HaveField("Message", ContainSubstring(c.want))))
		NewWithT(t).Expect(CheckUnmarked(c.text, c.family)).To(want, c.text)
	}
}
