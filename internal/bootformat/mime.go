package bootformat

import (
	"bufio"
	"mime"
	"net/textproto"
	"regexp"
	"slices"
	"strings"
)

const maxDepth = 4

// headerLine leaves out YAML's keys, which MIME's readers take for headers when the blank line before them is lost.
var headerLine = regexp.MustCompile(`^(?:(?i:content-|mime-|merge-|x-)[\w-]+|[A-Z][\w-]*):`)

// checkEntity reads headers and a body. It goes by lines, because mime/multipart gives no positions.
func checkEntity(text string, depth int) *Fault {
	if depth > maxDepth {
		return nil
	}
	lines := slices.Collect(strings.Lines(text))
	blank := 0
	for ; blank < len(lines) && strings.TrimRight(lines[blank], "\r\n") != ""; blank++ {
		if line := lines[blank]; !headerLine.MatchString(line) && (blank == 0 || !strings.ContainsAny(line[:1], " \t")) {
			return &Fault{Line: blank + 1, Problem: "follows MIME headers with no blank line between; " + trimHint}
		}
	}
	headers, err := textproto.NewReader(bufio.NewReader(strings.NewReader(strings.Join(lines[:blank], "") + "\n\n"))).ReadMIMEHeader()
	if err != nil {
		return &Fault{Line: 1, Problem: "starts MIME headers that are not valid", Detail: err.Error()}
	}
	if headers.Get("Content-Type") == "" {
		return checkBody(lines[min(blank+1, len(lines)):], headers, "", depth).below(blank + 1)
	}
	return checkTyped(lines, blank, headers, depth)
}

func checkTyped(lines []string, blank int, headers textproto.MIMEHeader, depth int) *Fault {
	typeLine := 1 + slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(strings.ToLower(line), "content-type:") })
	body := lines[min(blank+1, len(lines)):]
	mediaType, parameters, err := mime.ParseMediaType(headers.Get("Content-Type"))
	switch {
	case err != nil || strings.Contains(mediaType, "#"):
		return &Fault{Line: typeLine, Problem: "has a Content-Type that is not valid; " + trimHint}
	case !strings.HasPrefix(mediaType, "multipart/"):
		return checkBody(body, headers, mediaType, depth).below(blank + 1)
	case parameters["boundary"] == "":
		return &Fault{Line: typeLine, Problem: "has a multipart Content-Type with no boundary"}
	case !strings.Contains(strings.Join(body, ""), "--"+parameters["boundary"]):
		return &Fault{Line: typeLine, Problem: "names a MIME boundary that starts no part"}
	}
	return checkParts(body, "--"+parameters["boundary"], depth).below(blank + 1)
}

func checkBody(lines []string, headers textproto.MIMEHeader, mediaType string, depth int) *Fault {
	body := strings.Join(lines, "")
	switch encoding := strings.ToLower(headers.Get("Content-Transfer-Encoding")); {
	case encoding == "base64" || encoding == "quoted-printable" || strings.HasPrefix(body, "## template:"):
		return nil
	case mediaType == "application/node.eks.aws" || (mediaType == "text/cloud-config" && !strings.HasPrefix(body, "#cloud-config")):
		return checkYAML(body)
	}
	return check(body, depth+1)
}

func checkParts(lines []string, delimiter string, depth int) *Fault {
	start := -1
	for i, line := range lines {
		line = strings.TrimRight(line, " \t\r\n")
		if line != delimiter && line != delimiter+"--" {
			if strings.HasSuffix(line, delimiter) || strings.HasSuffix(line, delimiter+"--") || strings.HasPrefix(line, delimiter+"Content-") {
				return &Fault{Line: i + 1, Problem: "has a MIME boundary that is not on a line of its own; " + trimHint}
			}
			continue
		}
		if start >= 0 {
			if fault := checkEntity(strings.Join(lines[start:i], ""), depth+1); fault != nil {
				return fault.below(start)
			}
		}
		if start = i + 1; line != delimiter {
			return nil
		}
	}
	return &Fault{Line: len(lines), Problem: "is not followed by the closing MIME boundary, which ends in --"}
}
