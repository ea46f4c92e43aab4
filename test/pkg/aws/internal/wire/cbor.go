package wire

import (
	"net/http"
	"path"
	"reflect"

	"github.com/fxamacker/cbor/v2"
	"github.com/samber/lo"
)

const cborProtocol = "rpc-v2-cbor"

var (
	cborDecoder = lo.Must(cbor.DecOptions{ExtraReturnErrors: cbor.ExtraDecErrorUnknownField, FieldNameMatching: cbor.FieldNameMatchingCaseSensitive}.DecMode())
	cborEncoder = lo.Must(cbor.EncOptions{Time: cbor.TimeUnixDynamic, TimeTag: cbor.EncTagRequired}.EncMode())
)

type rpcCBOR struct{ errorTable }

// CBOR returns Smithy's RPC v2 protocol as CloudWatch speaks it, with the error codes of the Query API that it replaced.
func CBOR() Protocol {
	return rpcCBOR{errorTable{
		UnknownOperation: {Status: http.StatusNotFound, Code: "UnknownOperationException"},
		InvalidInput:     {Status: http.StatusBadRequest, Code: "ValidationError"},
		Throttled:        {Status: http.StatusBadRequest, Code: "Throttling"},
		Denied:           {Status: http.StatusForbidden, Code: "AccessDenied"},
	}}
}

func (rpcCBOR) Parse(r *http.Request, body []byte) (string, func(any) error, error) {
	if r.Header.Get("Smithy-Protocol") != cborProtocol {
		return "", nil, NotSimulated("this service in any protocol but " + cborProtocol)
	}
	return path.Base(r.URL.Path), func(input any) error { return cborDecoder.Unmarshal(body, input) }, nil
}

func (rpcCBOR) WriteOutput(w http.ResponseWriter, _ string, output any) {
	writeCBOR(w, http.StatusOK, document(reflect.ValueOf(output).Elem(), func(field string) string { return field }, reflect.Value.Interface))
}

func (rpcCBOR) WriteError(w http.ResponseWriter, err *Error) {
	w.Header().Set("X-Amzn-Query-Error", err.Code+lo.Ternary(err.Status < http.StatusInternalServerError, ";Sender", ";Receiver"))
	writeCBOR(w, err.Status, map[string]string{"__type": err.Code, "message": err.Message})
}

func writeCBOR(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Smithy-Protocol", cborProtocol)
	write(w, status, "application/cbor", lo.Must(cborEncoder.Marshal(body)))
}
