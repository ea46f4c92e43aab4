package wire

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/samber/lo"
)

// jsonReplies is what the two JSON protocols share.
type jsonReplies struct {
	errorTable
	contentType string
	memberName  func(field string) string
}

func (j jsonReplies) WriteOutput(w http.ResponseWriter, _ string, output any) {
	write(w, http.StatusOK, j.contentType, lo.Must(json.Marshal(document(reflect.ValueOf(output).Elem(), j.memberName, epochSeconds))))
}

func (j jsonReplies) WriteError(w http.ResponseWriter, err *Error) {
	w.Header().Set("X-Amzn-Errortype", err.Code)
	write(w, err.Status, j.contentType, lo.Must(json.Marshal(map[string]string{"__type": err.Code, j.memberName("Message"): err.Message})))
}

func epochSeconds(v reflect.Value) any {
	return float64(v.Interface().(time.Time).UnixMilli()) / 1000
}

// document turns one of the SDK's values into maps and lists of the members that are set.
func document(v reflect.Value, memberName func(string) string, timestamp func(reflect.Value) any) any {
	switch {
	case v.Type() == timeType:
		return timestamp(v)
	case v.Kind() == reflect.Struct:
		object := map[string]any{}
		for field, value := range members(v) {
			object[memberName(field)] = document(value, memberName, timestamp)
		}
		return object
	case v.Kind() == reflect.Slice:
		return lo.Times(v.Len(), func(i int) any { return document(v.Index(i), memberName, timestamp) })
	}
	return v.Interface()
}

func decodeJSON(body []byte, input any) error {
	if len(body) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(input)
}

type jsonRPC struct{ jsonReplies }

// JSON returns the protocol of SSM and Pricing.
func JSON() Protocol {
	return jsonRPC{jsonReplies{
		errorTable: errorTable{
			UnknownOperation: {Status: http.StatusBadRequest, Code: "UnknownOperationException"},
			InvalidInput:     {Status: http.StatusBadRequest, Code: "ValidationException"},
			Throttled:        {Status: http.StatusBadRequest, Code: "ThrottlingException"},
			Denied:           {Status: http.StatusBadRequest, Code: "AccessDeniedException"},
		},
		contentType: "application/x-amz-json-1.1",
		memberName:  func(field string) string { return field },
	}}
}

func (jsonRPC) Parse(r *http.Request, body []byte) (string, func(any) error, error) {
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	return operation, func(input any) error { return decodeJSON(body, input) }, nil
}

type restJSON struct {
	jsonReplies
	routes map[string]string
}

// REST returns the protocol of EKS. Routes maps patterns such as "GET /clusters/{name}" to operations.
func REST(routes map[string]string) Protocol {
	return restJSON{routes: routes, jsonReplies: jsonReplies{
		errorTable: errorTable{
			UnknownOperation: {Status: http.StatusNotFound, Code: "UnknownOperationException"},
			InvalidInput:     {Status: http.StatusBadRequest, Code: "InvalidParameterException"},
			Throttled:        {Status: http.StatusTooManyRequests, Code: "TooManyRequestsException"},
			Denied:           {Status: http.StatusForbidden, Code: "AccessDeniedException"},
		},
		contentType: "application/json",
		memberName:  lowerFirst,
	}}
}

func (p restJSON) Parse(r *http.Request, body []byte) (string, func(any) error, error) {
	request := r.Method + " " + r.URL.Path
	for pattern, operation := range p.routes {
		labels, ok := matchRoute(pattern, request)
		if !ok {
			continue
		}
		maps.Copy(labels, r.URL.Query())
		return operation, func(input any) error {
			if err := decodeJSON(body, input); err != nil {
				return err
			}
			return newForm(labels).decode(reflect.ValueOf(input).Elem(), nil)
		}, nil
	}
	return request, nil, nil
}

func matchRoute(pattern, request string) (url.Values, bool) {
	want, got := strings.Split(pattern, "/"), strings.Split(request, "/")
	if len(want) != len(got) {
		return nil, false
	}
	labels := url.Values{}
	for i, segment := range want {
		if strings.HasPrefix(segment, "{") {
			labels.Set(strings.Trim(segment, "{}"), got[i])
		} else if segment != got[i] {
			return nil, false
		}
	}
	return labels, true
}
