package preview

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const byteOrderMark = "\uFEFF"

// document is one YAML document or JSON value of a file, as JSON.
type document struct {
	line int
	json []byte
}

var (
	documentStart = regexp.MustCompile(`(?m)^---(\s|$)`)
	lineEndings   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// Files that were concatenated keep their marks.
	byteOrderMarks = regexp.MustCompile(`(?m)^` + byteOrderMark + `+`)
)

// decodeText takes UTF-8, and the UTF-16 that PowerShell's redirection writes.
func decodeText(content []byte) (string, error) {
	if order, ok := utf16Order(content); ok {
		var err error
		if content, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(content); err != nil {
			return "", fmt.Errorf("decoding UTF-16, %w", err)
		}
	}
	text := byteOrderMarks.ReplaceAllString(lineEndings.Replace(string(content)), "")
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("line %d is not UTF-8 or UTF-16 text; save the file as UTF-8", number)
		}
	}
	return text, nil
}

// utf16Order goes by the byte order mark, or else by the zero half of a first character that is ASCII.
func utf16Order(content []byte) (unicode.Endianness, bool) {
	switch {
	case len(content) < 2:
		return unicode.BigEndian, false
	case bytes.HasPrefix(content, []byte{0xFF, 0xFE}) || content[1] == 0:
		return unicode.LittleEndian, true
	default:
		return unicode.BigEndian, bytes.HasPrefix(content, []byte{0xFE, 0xFF}) || content[0] == 0
	}
}

// splitDocuments leaves out documents that name neither of our kinds, so that a fault in one of them stops nothing.
// The reader in k8s.io/cli-runtime stops at such a fault, counts lines from the start of a document instead of the file,
// and silently drops an object that no --- separates from the next.
func splitDocuments(text string) ([]document, error) {
	var documents []document
	line, start := 1, 0
	for _, boundary := range append(documentStart.FindAllStringIndex(text, -1), []int{len(text)}) {
		section := text[start:boundary[0]]
		if strings.Contains(section, nodeClassKind) || strings.Contains(section, nodePoolKind) {
			parsed, err := parseSection(section, line)
			if err != nil {
				return nil, err
			}
			documents = append(documents, parsed...)
		}
		line, start = line+strings.Count(section, "\n"), boundary[0]
	}
	return documents, nil
}

func parseSection(section string, line int) ([]document, error) {
	// YAML would read only the first of several JSON values, and does not know all of JSON's escapes.
	if trimmed := strings.TrimSpace(section); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
		values, err := parseJSON(section, line)
		if err == nil || strings.Contains(section, `"kind"`) {
			return values, err
		}
	}
	// A repeated key is most often a missing ---, which would hide an object. Beside a merge key it is an override.
	toJSON := yaml.YAMLToJSONStrict
	if strings.Contains(section, "<<:") {
		toJSON = yaml.YAMLToJSON
	}
	converted, err := toJSON([]byte(section))
	if err != nil {
		// Parse again at its place in the file, for the line numbers.
		section = strings.Repeat("\n", line-1) + section
		_, err = toJSON([]byte(section))
		return nil, explainYAML(section, err)
	}
	return []document{{line: line, json: converted}}, nil
}

var (
	repeatedKey = regexp.MustCompile(`line (\d+): key (".*") already set`)
	// pastedIn is what editors and web pages leave in YAML, which the parser cannot name.
	pastedIn = []struct {
		sign *regexp.Regexp
		fix  string
	}{
		{regexp.MustCompile("(?m)^```"), "is a Markdown fence; remove it"},
		{regexp.MustCompile(`(?m)^\t`), "is indented with a tab; use spaces"},
		{regexp.MustCompile(`(?m)^ *(\w+:)?\x{A0}`), "has a no-break space; use an ordinary one"},
	}
)

func explainYAML(text string, err error) error {
	if match := repeatedKey.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("line %s repeats the key %s; remove one, or put --- between objects", match[1], match[2])
	}
	// For some faults the parser gives the line before.
	cause := strings.Replace(strings.TrimPrefix(err.Error(), "yaml: "), "line ", "near line ", 1)
	for _, pasted := range pastedIn {
		if at := pasted.sign.FindStringIndex(text); at != nil {
			return fmt.Errorf("not valid YAML: line %d %s (%s)", 1+strings.Count(text[:at[0]], "\n"), pasted.fix, cause)
		}
	}
	return fmt.Errorf("not valid YAML: %s", cause)
}

func parseJSON(section string, line int) ([]document, error) {
	var documents []document
	decoder := json.NewDecoder(strings.NewReader(section))
	for start := 0; ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, explainJSON(section[start:], line)
		}
		end := int(decoder.InputOffset())
		line += strings.Count(section[start:end], "\n")
		documents, start = append(documents, document{line: line - bytes.Count(value, []byte("\n")), json: value}), end
	}
}

func explainJSON(text string, line int) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line += strings.Count(text[:min(int(syntax.Offset), len(text))], "\n")
	}
	return fmt.Errorf("not valid JSON: line %d: %w", line, err)
}
