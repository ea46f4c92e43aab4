package ec2

import (
	"fmt"
	"reflect"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

const maxClientToken = 128

// reply is what a call with a client token was asked, and answered.
type reply struct {
	input, output any
}

// once runs a call unless its client token was seen before, in which case it repeats the answer.
func once[I, O any](s *Service, token *string, in *I, run func() (*O, error)) (*O, error) {
	if lo.FromPtr(token) == "" {
		return run()
	}
	if len(*token) > maxClientToken {
		return nil, wire.Errorf("InvalidParameterValue", "The client token has more than %d characters", maxClientToken)
	}
	key := fmt.Sprintf("%T/%s", in, *token)
	if earlier, ok := s.replies[key]; ok {
		if !reflect.DeepEqual(earlier.input, in) {
			return nil, wire.Errorf("IdempotentParameterMismatch", "The client token '%s' was already used with different parameters", *token)
		}
		return earlier.output.(*O), nil
	}
	out, err := run()
	if err == nil {
		s.replies[key] = reply{in, out}
	}
	return out, err
}
