package ec2

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

const maxFilterValues = 200

// filterable says which filters a kind of resource has.
type filterable[T any] struct {
	fields map[string]func(T) string
	// tags is nil for kinds that have none.
	tags func(T) map[string]string
}

// apply returns the items that match every filter, in any of its values.
func (f filterable[T]) apply(items []T, filters []types.Filter) ([]T, error) {
	if lo.SumBy(filters, func(filter types.Filter) int { return len(filter.Values) }) > maxFilterValues {
		return nil, wire.Errorf("FilterLimitExceeded", "The maximum number of filter values specified on a single call is %d", maxFilterValues)
	}
	for _, filter := range filters {
		values, ok := f.lookup(lo.FromPtr(filter.Name))
		if !ok {
			return nil, wire.Errorf("InvalidParameterValue", "The filter '%s' is invalid", lo.FromPtr(filter.Name))
		}
		items = lo.Filter(items, func(item T, _ int) bool {
			return slices.ContainsFunc(values(item), func(value string) bool {
				return slices.ContainsFunc(filter.Values, func(pattern string) bool { return wire.Glob(pattern, value) })
			})
		})
	}
	return items, nil
}

func (f filterable[T]) lookup(name string) (func(T) []string, bool) {
	if field, ok := f.fields[name]; ok {
		return func(item T) []string { return []string{field(item)} }, true
	}
	if key, ok := strings.CutPrefix(name, "tag:"); ok {
		return func(item T) []string { return lo.Values(lo.PickByKeys(f.tags(item), []string{key})) }, f.tags != nil
	}
	return func(item T) []string { return lo.Keys(f.tags(item)) }, name == "tag-key" && f.tags != nil
}

// named returns the items with the given ids, or all without any. An id that no item has is an error with the code.
func named[T any](items []T, ids []string, id func(T) string, code string) ([]T, error) {
	if len(ids) == 0 {
		return items, nil
	}
	found := lo.Filter(items, func(item T, _ int) bool { return slices.Contains(ids, id(item)) })
	if missing := lo.Without(ids, lo.Map(found, func(item T, _ int) string { return id(item) })...); len(missing) > 0 {
		return nil, wire.Errorf(code, "The ID '%s' does not exist", strings.Join(missing, ", "))
	}
	return found, nil
}

// list filters items, and describes one page of them.
func list[T, D any](q query, f filterable[T], items []T, describe func(T) D) ([]D, *string, error) {
	items, err := f.apply(items, q.filters)
	if err != nil {
		return nil, nil, err
	}
	page, next, err := wire.Page(q.caller, q.paging, items, q.size, q.token)
	return lo.Map(page, func(item T, _ int) D { return describe(item) }), next, err
}

// query is what all Describe calls share.
type query struct {
	caller  wire.Caller
	paging  wire.Paging
	filters []types.Filter
	size    *int32
	token   *string
}
