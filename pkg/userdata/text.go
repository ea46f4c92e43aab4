package userdata

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// toText is how a value prints. What is not there prints as nothing.
func toText(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case float64:
		return strconv.FormatFloat(v, lo.Ternary[byte](math.Abs(v) < 1e21, 'f', 'g'), -1, 64)
	case corev1.Taint:
		return v.ToString()
	case []corev1.Taint:
		return fmt.Sprint(toStrings(v))
	}
	if v := reflect.ValueOf(value); v.Kind() == reflect.Pointer && v.IsNil() {
		return ""
	}
	return fmt.Sprint(value)
}

// decimal prints a million as 1000000, where Go would print 1e+06.
type decimal float64

func (d decimal) Format(state fmt.State, verb rune) {
	format := fmt.FormatString(state, verb)
	if format == "%v" {
		_, _ = io.WriteString(state, toText(float64(d)))
		return
	}
	_, _ = fmt.Fprintf(state, format, float64(d))
}

func printables(args []any) []any {
	return lo.Map(args, func(arg any, _ int) any {
		switch v := arg.(type) {
		case nil:
			return setting("")
		case float64:
			return decimal(v)
		case corev1.Taint, []corev1.Taint:
			return toText(arg)
		}
		return arg
	})
}

func sprigText(name string) func(...any) string {
	format := sprigFunctions[name].(func(...any) string)
	return func(args ...any) string { return format(printables(args)...) }
}

func sprint(args ...any) string   { return fmt.Sprint(printables(args)...) }
func sprintln(args ...any) string { return fmt.Sprintln(printables(args)...) }

var formatComplaint = regexp.MustCompile(`%!.?\([^)]{0,40}\)?`)

// sprintf fails where fmt would write its complaint, such as %!s(int=29), into the user data.
func sprintf(format string, args ...any) (string, error) {
	text := fmt.Sprintf(format, printables(args)...)
	if !strings.Contains(text, "%!") || strings.Contains(format+fmt.Sprint(args...), "%!") {
		return text, nil
	}
	if complaint := formatComplaint.FindString(text); complaint != "" {
		return "", fmt.Errorf("the format does not fit its arguments: %s; %%v prints any value, and %%%% a percent sign", complaint)
	}
	return text, nil
}

// shellQuote makes one POSIX shell word of text.
func shellQuote(text string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", errors.New("a shell word cannot hold a NUL byte; use b64enc")
	}
	return singleQuote(text), nil
}

func singleQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// dataURL is RFC 2397, which is how Ignition takes the contents of a file.
func dataURL(text string) string {
	return "data:;base64," + base64.StdEncoding.EncodeToString([]byte(text))
}

// decodeBase64 fails where Sprig's would return the error's text as the result.
func decodeBase64(text string) (string, error) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	return string(decoded), err
}

// onText makes an encoder refuse bytes that are not UTF-8, which JSON would replace without a word.
func onText(encode func(any) (string, error)) func(any) (string, error) {
	return func(value any) (string, error) {
		if !utf8.ValidString(fmt.Sprint(value)) {
			return "", errors.New("the value is not UTF-8 text; use b64enc or dataURL")
		}
		return encode(value)
	}
}

func sprigJSON(name string) func(any) (string, error) {
	return onText(sprigFunctions[name].(func(any) (string, error)))
}

// toYAML writes a value as its JSON form reads, without a final newline. Each scalar stays on one line,
// so the result is right wherever it is put and however it is indented.
func toYAML(value any) (string, error) {
	// Most calls are for one string, which is not worth an encoder: each of Go's escapes means the same in YAML.
	if text, ok := value.(string); ok {
		return lo.Ternary(isPlainScalar(text), text, strconv.Quote(text)), nil
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var generic any
	if err := decoder.Decode(&generic); err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(yamlNode(generic)), encoder.Close()); err != nil {
		return "", err
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}

const (
	letters       = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	alphanumerics = letters + "0123456789"
)

var yamlKeywords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

func consistsOf(text, characters string) bool {
	return text != "" && strings.TrimLeft(text, characters) == ""
}

// isPlainScalar reports whether YAML 1.1, which cloud-init reads, and 1.2 both take the text as text without quotes.
func isPlainScalar(text string) bool {
	return consistsOf(text, alphanumerics+"_./-") && consistsOf(text[:1], letters+"/") &&
		!slices.ContainsFunc(yamlKeywords, func(keyword string) bool { return strings.EqualFold(keyword, text) })
}

func yamlNode(value any) *yaml.Node {
	switch v := value.(type) {
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range keys(v) {
			node.Content = append(node.Content, yamlNode(key), yamlNode(v[key]))
		}
		return node
	case []any:
		return &yaml.Node{Kind: yaml.SequenceNode, Content: lo.Map(v, func(element any, _ int) *yaml.Node { return yamlNode(element) })}
	case string:
		if isPlainScalar(v) {
			return &yaml.Node{Kind: yaml.ScalarNode, Value: v}
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v, Style: yaml.DoubleQuotedStyle}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
}
