package wire

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"time"
)

// query is the protocol of Auto Scaling and IAM, and in a dialect that of EC2: a form in, XML out.
type query struct {
	errorTable
	parameters  map[string]string
	elementName func(parent, field string) string
	listItem    func(list string) string
	// outputFormat takes the operation, its output and a request id; errorFormat a code, a message and a request id.
	outputFormat, errorFormat string
}

// Query returns the protocol of Auto Scaling and IAM.
func Query() Protocol {
	return query{
		errorTable: errorTable{
			UnknownOperation: {Status: http.StatusBadRequest, Code: "InvalidAction"},
			InvalidInput:     {Status: http.StatusBadRequest, Code: "ValidationError"},
			Throttled:        {Status: http.StatusBadRequest, Code: "Throttling"},
			Denied:           {Status: http.StatusForbidden, Code: "AccessDenied"},
		},
		elementName:  func(_, field string) string { return field },
		listItem:     func(string) string { return "member" },
		outputFormat: "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult><ResponseMetadata><RequestId>%[3]s</RequestId></ResponseMetadata></%[1]sResponse>",
		errorFormat:  "<ErrorResponse><Error><Type>Sender</Type><Code>%s</Code><Message>%s</Message></Error><RequestId>%s</RequestId></ErrorResponse>",
	}
}

// EC2Query returns EC2's protocol, whose names on the wire often differ from the SDK's. Parameters maps a request's
// parameter to its field. Elements maps "Type.Field", or "Field" in any type, to a reply's element, and
// "Type.Field[]" to the element of a list's items.
func EC2Query(parameters, elements map[string]string) Protocol {
	return query{
		errorTable: errorTable{
			UnknownOperation: {Status: http.StatusBadRequest, Code: "InvalidAction"},
			InvalidInput:     {Status: http.StatusBadRequest, Code: "InvalidParameterValue"},
			Throttled:        {Status: http.StatusServiceUnavailable, Code: "RequestLimitExceeded"},
			Denied:           {Status: http.StatusForbidden, Code: "UnauthorizedOperation"},
		},
		parameters: parameters,
		elementName: func(parent, field string) string {
			for _, key := range []string{parent + "." + field, field} {
				if name, ok := elements[key]; ok {
					return name
				}
			}
			return lowerFirst(field)
		},
		listItem:     func(list string) string { return cmp.Or(elements[list+"[]"], "item") },
		outputFormat: "<%[1]sResponse><requestId>%[3]s</requestId>%[2]s</%[1]sResponse>",
		errorFormat:  "<Response><Errors><Error><Code>%s</Code><Message>%s</Message></Error></Errors><RequestID>%s</RequestID></Response>",
	}
}

func (q query) Parse(_ *http.Request, body []byte) (string, func(any) error, error) {
	values, err := url.ParseQuery(string(body))
	if err != nil {
		return "", nil, fmt.Errorf("parsing the form, %w", err)
	}
	operation := values.Get("Action")
	values.Del("Action")
	values.Del("Version")
	return operation, func(input any) error { return newForm(values).decode(reflect.ValueOf(input).Elem(), q.parameters) }, nil
}

func (q query) WriteOutput(w http.ResponseWriter, operation string, output any) {
	var body bytes.Buffer
	q.encode(&body, "", reflect.ValueOf(output).Elem())
	write(w, http.StatusOK, "text/xml", fmt.Appendf(nil, q.outputFormat, operation, body.Bytes(), NewUUID()))
}

func (q query) WriteError(w http.ResponseWriter, err *Error) {
	write(w, err.Status, "text/xml", fmt.Appendf(nil, q.errorFormat, escape(err.Code), escape(err.Message), NewUUID()))
}

// encode writes a value, which is the member "Type.Field" of its parent.
func (q query) encode(out *bytes.Buffer, member string, v reflect.Value) {
	element := func(name, member string, value reflect.Value) {
		out.WriteString("<" + name + ">")
		q.encode(out, member, value)
		out.WriteString("</" + name + ">")
	}
	switch {
	case v.Type() == timeType:
		out.WriteString(FormatTime(v.Interface().(time.Time)))
	case v.Kind() == reflect.Struct:
		for field, value := range members(v) {
			element(q.elementName(v.Type().Name(), field), v.Type().Name()+"."+field, value)
		}
	case v.Kind() == reflect.Slice:
		for _, item := range v.Seq2() {
			element(q.listItem(member), "", item)
		}
	default:
		out.WriteString(escape(fmt.Sprint(v)))
	}
}

// FormatTime writes a time as AWS does in text.
func FormatTime(t time.Time) string {
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

func escape(text string) string {
	var out bytes.Buffer
	_ = xml.EscapeText(&out, []byte(text)) // A buffer never fails.
	return out.String()
}

func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Amzn-Requestid", NewUUID())
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has gone needs no reply.
}
