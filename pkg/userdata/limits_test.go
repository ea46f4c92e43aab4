package userdata

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis"
)

const (
	promisedTime   = time.Second
	promisedMemory = 64 << 20
	large          = `{{ $big := repeat 100000 "a" }}`
)

func forever(body string) string { return "{{ range 1000000000 }}" + body + "{{ end }}" }

// discarding calls a function for ever and prints nothing, so that the size of the output cannot be what stops it.
func discarding(call string) string { return forever("{{ $_ := " + call + " }}") }

var nestedPaths = strings.Repeat("{{range 0}}", 29) + "{{" + strings.Repeat("(", 30) + "list" + strings.Repeat(" 1", 62000) +
	strings.Repeat(").a", 30) + "}}" + strings.Repeat("{{end}}", 29) + forever("")

// runaways are the worst templates we know, and the limit that must stop each.
var runaways = map[string]struct{ body, limit string }{
	"empty loop":         {forever(""), "100000 steps"},
	"nested loops":       {"{{ range 1000 }}{{ range 1000 }}{{ range 1000 }}{{ end }}{{ end }}{{ end }}", "100000 steps"},
	"continue":           {forever("{{ continue }}"), "100000 steps"},
	"template calls":     {`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`, "20 deep"},
	"include calls":      {`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" 1 }}`, "20 deep"},
	"branching calls":    {`{{ define "a" }}{{ if . }}{{ range 9 }}{{ template "a" (slice $ 1) }}{{ end }}{{ end }}{{ end }}{{ template "a" "123456789012345" }}`, "100000 steps"},
	"doubling text":      {`{{ $s := "a" }}` + forever("{{ $s = print $s $s }}"), "128 KiB"},
	"doubling list":      {`{{ $l := list 1 }}` + forever("{{ $l = list $l $l }}"), "128 KiB"},
	"cycle":              {`{{ $d := dict }}{{ set $d "self" $d | toJson }}`, "contains itself"},
	"long include":       {large + `{{ define "a" }}{{ . }}{{ . }}{{ end }}{{ include "a" $big }}`, "128 KiB"},
	"until":              {"{{ until 1000000000 }}", "4 MiB"},
	"untilStep":          {"{{ untilStep 9223372036854775800 9223372036854775807 5 }}", "4 MiB"},
	"seq":                {"{{ seq -1000000000 1 1000000000 }}", "4 MiB"},
	"repeat":             {`{{ repeat 1000000000 "a" }}`, "4 MiB"},
	"indent":             {`{{ indent 1000000000 "a" }}`, "4 MiB"},
	"printf width":       {`{{ printf "%1000000v" (until 1000) }}`, "4 MiB"},
	"printf reuse":       {large + `{{ printf (repeat 10000 "%[1]s") $big }}`, "4 MiB"},
	"replace":            {large + `{{ replace "" $big $big }}`, "4 MiB"},
	"join":               {large + `{{ join $big (until 3000) }}`, "4 MiB"},
	"wrapWith":           {large + `{{ wrapWith 1 $big $big }}`, "4 MiB"},
	"splitList":          {large + `{{ splitList "" $big }}`, "4 MiB"},
	"uniq":               {discarding("uniq (until 400)"), "4 MiB"},
	"regexp expansion":   {large + `{{ regexReplaceAll "a" $big $big }}`, "4 MiB"},
	"regexp search":      {large + `{{ regexFindAll "a*b|a" $big -1 }}`, "4 MiB"},
	"regexp program":     {discarding(`regexMatch "(a{30}){30}" ""`), "4 MiB"},
	"regexp folding":     {discarding(`regexMatch "(?i)[b-\\x{1e900}]" ""`), "4 MiB"},
	"regexp classes":     {discarding(`regexMatch "[\\pL\\PN]" ""`), "4 MiB"},
	"decimals":           {discarding("divf 1e300 1e-300 1e300"), "4 MiB"},
	"hashes":             {large + discarding("sha512sum $big"), "4 MiB"},
	"case":               {large + discarding("snakecase $big"), "4 MiB"},
	"toYaml":             {discarding("toYaml $"), "4 MiB"},
	"fromJson":           {`{{ fromJson (print (repeat 9000 "[") (repeat 9000 "]")) }}`, "32 deep"},
	"semver":             {discarding(`semverCompare (repeat 100 ">1 || " | printf "%s>1") "1.0.0"`), "4 MiB"},
	"long keys":          {large + forever("{{ if index $.Labels $big }}{{ end }}"), "100000 steps"},
	"methods":            {forever("{{ range $.Taints }}{{ if .String }}{{ end }}{{ end }}"), "100000 steps"},
	"secrets":            {forever(`{{ $_ := secret (toString .) "key" }}`), "16 Secrets"},
	"nested blocks":      {strings.Repeat("{{if 1}}", 8000) + strings.Repeat("{{end}}", 8000), "64 deep"},
	"nested parentheses": {"{{" + strings.Repeat("(", 9000) + "1" + strings.Repeat(")", 9000) + "}}", "64 deep"},
	"variables":          {strings.Repeat("{{ $a := 1 }}", 300), "256 variables"},
	"variable look-ups":  {strings.Repeat("{{$a:=1}}", 7000) + "{{$z:=1}}{{list" + strings.Repeat(" $z", 22000) + "}}", "8192 $ signs"},
	"nested paths":       {nestedPaths, "100000 steps"},
	"source":             {strings.Repeat("{{/**/}}", 1<<17), "limit is 131072"},
}

// allocatedBy counts every allocation, which is more than is ever live at once.
func allocatedBy(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestRunawaysNameTheirLimit(t *testing.T) {
	for name, runaway := range runaways {
		t.Run(name, func(t *testing.T) {
			fault := faultOf(t, header+runaway.body, testNode(), nil)
			NewWithT(t).Expect(fault).To(And(HaveField("Reason", apis.ReasonUserDataTemplateLimitExceeded), HaveField("Cause", ContainSubstring(runaway.limit))))
		})
	}
}

func TestWeighingDoesNotCopyTheTemplate(t *testing.T) {
	NewWithT(t).Expect(allocatedBy(func() { _, _ = Parse(header + nestedPaths) })).To(BeNumerically("<", promisedMemory))
}

func TestLimitsLeaveRoomForRealTemplates(t *testing.T) {
	node := testNode()
	for i := range 100 {
		node.Labels[fmt.Sprintf("example.com/label-%d", i)] = "value"
	}
	text := textOf(t, `{{ define "label" }}{{ regexReplaceAll "[^a-z0-9]" . "_" | upper }}{{ end }}
		{{- range $key, $value := .Labels }}{{ include "label" $key }}={{ shellQuote $value }}{{ "\n" }}{{ end }}
		{{- toYaml .KubeletConfig }}{{ .KubeletArgs }}`, node)
	NewWithT(t).Expect(text).To(ContainSubstring("EXAMPLE_COM_LABEL_99='value'\n"))
}

func BenchmarkRunaway(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(runaways)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			run := func() { _, _ = render(header+runaways[name].body, testNode(), nil) }
			allocated := allocatedBy(run)
			for b.Loop() {
				run()
			}
			if took := b.Elapsed() / time.Duration(b.N); took > promisedTime || allocated > promisedMemory {
				b.Errorf("took %s and %d MiB", took, allocated>>20)
			}
		})
	}
}

// costlyCalls returns a call of each function with each mix of the most costly arguments that it takes.
func costlyCalls() (calls []string) {
	byKind := map[reflect.Kind][]string{
		reflect.String: {"$text", `""`}, reflect.Int: {"1", "2000000000"}, reflect.Float64: {"1e300"}, reflect.Bool: {"true"},
		reflect.Map: {"$map"}, reflect.Interface: {"$text", "$list", "$map", "2000000000"},
	}
	for name, f := range library {
		forms := []string{name}
		for parameter := range f.implementation.Type().Ins() {
			if parameter.Kind() == reflect.Slice {
				parameter = parameter.Elem()
			}
			forms = lo.CrossJoinBy2(forms, byKind[parameter.Kind()], func(call, argument string) string { return call + " " + argument })
		}
		if name == withoutMust(name) {
			calls = append(calls, forms...)
		}
	}
	return calls
}

// BenchmarkEveryFunction makes each costly call in an endless loop.
func BenchmarkEveryFunction(b *testing.B) {
	const prelude = header + `{{ $text := repeat 12000 "a b,\n" }}{{ $list := until 1500 }}{{ $map := split "," (repeat 700 "a,") }}`
	var slowest time.Duration
	var largest uint64
	for b.Loop() {
		for _, call := range costlyCalls() {
			start := time.Now()
			allocated := allocatedBy(func() { _, _ = render(prelude+discarding(call), testNode(), nil) })
			took := time.Since(start)
			if took > promisedTime || allocated > promisedMemory {
				b.Errorf("%s took %s and %d MiB", call, took, allocated>>20)
			}
			slowest, largest = max(slowest, took), max(largest, allocated)
		}
	}
	b.ReportMetric(float64(slowest.Milliseconds()), "worst-ms")
	b.ReportMetric(float64(largest>>20), "worst-MiB")
}

func FuzzRender(f *testing.F) {
	for _, runaway := range runaways {
		if len(runaway.body) < 100 && !strings.Contains(runaway.body, "range") {
			f.Add(runaway.body)
		}
	}
	f.Add(`{{ range $k, $v := .Labels }}{{ $k | quote }}: {{ secret $k $v | fail }}{{ else }}{{ with .Kubelet }}{{ .MaxPods }}{{ end }}{{ end }}`)
	f.Add(`{{ block "a" .Taints }}{{ (index . 0).Key }}{{ toYaml . | nindent 2 }}{{ end }}{{ merge (dict "a" .KubeletArgs) .KubeletConfig }}`)
	const value = "\x01hunter2\x01"
	f.Fuzz(func(t *testing.T, body string) {
		g := NewWithT(t)
		output, err := render(header+body, testNode(), secretOf(value))
		again, errAgain := render(header+body, testNode(), secretOf(value))
		g.Expect(again).To(Equal(output))
		g.Expect(fmt.Sprint(errAgain)).To(Equal(fmt.Sprint(err)))
		g.Expect(len(output.UserData)).To(BeNumerically("<=", MaxBytes))
		if err == nil {
			g.Expect(output.Text == body || strings.Contains(body, "{{")).To(BeTrue())
			return
		}
		fault, ok := errors.AsType[*Error](err)
		g.Expect(ok).To(BeTrue())
		g.Expect(fault.Line).To(BeNumerically("<=", 2+strings.Count(body, "\n")))
		g.Expect(strings.Contains(fault.Error(), "hunter2") && !strings.Contains(body, "hunter2")).To(BeFalse())
	})
}
