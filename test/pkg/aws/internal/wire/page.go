package wire

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

const tokenPrefix = "offset:"

// Paging is an operation's rules for pages.
type Paging struct {
	Min, Max int32
	// Default is the size of a page when none is asked for. Zero means everything.
	Default int32
	// SizeCode and TokenCode are the error codes for a size out of range and for a token that was never issued.
	SizeCode, TokenCode string
}

// Page returns the page of items that starts at the token, and the token of the next page if there is one.
func Page[T any](caller Caller, paging Paging, items []T, size *int32, token *string) ([]T, *string, error) {
	if size != nil && (*size < paging.Min || *size > paging.Max) {
		return nil, nil, Errorf(paging.SizeCode, "The page size %d is not valid. Expecting a value from %d to %d.", *size, paging.Min, paging.Max)
	}
	start, ok := parseToken(lo.FromPtr(token))
	if !ok {
		return nil, nil, Errorf(paging.TokenCode, "The token '%s' is invalid.", *token)
	}
	items = items[min(start, len(items)):]
	length := len(items)
	for _, limit := range []int{int(lo.FromPtrOr(size, paging.Default)), caller.PageLimit} {
		if limit > 0 {
			length = min(length, limit)
		}
	}
	if length == len(items) {
		return append([]T{}, items...), nil, nil // AWS sends an empty list, not none.
	}
	return items[:length], new(base64.RawURLEncoding.EncodeToString([]byte(tokenPrefix + strconv.Itoa(start+length)))), nil
}

func parseToken(token string) (int, bool) {
	if token == "" {
		return 0, true
	}
	decoded, err := base64.RawURLEncoding.DecodeString(token)
	digits, found := strings.CutPrefix(string(decoded), tokenPrefix)
	if err != nil || !found {
		return 0, false
	}
	offset, err := strconv.Atoi(digits)
	return offset, err == nil && offset >= 0
}
