package wire

import (
	"errors"
	"fmt"
	"net/http"
)

// Error is an error as AWS reports it.
type Error struct {
	Status  int
	Code    string
	Message string
}

func (e *Error) Error() string {
	return e.Code + ": " + e.Message
}

// Errorf returns an error that is the caller's fault.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Status: http.StatusBadRequest, Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError returns an error as AWS would report it. One that is not the caller's fault is an internal failure.
func AsError(err error) *Error {
	if apiError, ok := errors.AsType[*Error](err); ok {
		return apiError
	}
	return &Error{Status: http.StatusInternalServerError, Code: "InternalFailure", Message: err.Error()}
}

// WithStatus returns the error with another HTTP status.
func (e *Error) WithStatus(status int) *Error {
	return &Error{Status: status, Code: e.Code, Message: e.Message}
}

// NotSimulated refuses what AWS would accept, because ignoring it could let a test pass for the wrong reason.
func NotSimulated(what string) *Error {
	return Errorf("NotSimulated", "The simulated AWS does not implement %s", what)
}

// ErrorKind is an error that every service has, under different codes.
type ErrorKind int

// The kinds of error that the server raises on a service's behalf.
const (
	UnknownOperation ErrorKind = iota
	InvalidInput
	Throttled
	Denied
)

type errorTable map[ErrorKind]Error

func (t errorTable) Error(kind ErrorKind, message string) *Error {
	err := t[kind]
	err.Message = message
	return &err
}
