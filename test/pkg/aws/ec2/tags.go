package ec2

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// tagged is a resource's ARN and tags. A map of tags is replaced, never changed, so snapshots may share it.
type tagged struct {
	arn  string
	tags *map[string]string
}

func (s *Service) findTagged(id string) (tagged, error) {
	prefix, _, _ := strings.Cut(id, "-")
	switch prefix {
	case "i":
		if instance, ok := s.instancesByID[id]; ok {
			return tagged{wire.ARN("ec2", "instance/"+id), &instance.Tags}, nil
		}
		return tagged{}, instanceNotFound(id)
	case "lt":
		template, err := s.findTemplate(&id, nil)
		if err != nil {
			return tagged{}, err
		}
		return tagged{template.arn(), &template.Tags}, nil
	case "ami":
		image, err := s.findImage(id)
		if err != nil {
			return tagged{}, err
		}
		return tagged{imageARN(id), &image.Tags}, nil
	}
	return tagged{}, wire.NotSimulated("tagging " + id)
}

func (s *Service) createTags(_ wire.Caller, in *sdk.CreateTagsInput) (*sdk.CreateTagsOutput, error) {
	if err := validateTags(tagMap(in.Tags)); err != nil {
		return nil, err
	}
	return &sdk.CreateTagsOutput{}, s.retag(in.Resources, func(tags map[string]string) map[string]string {
		return lo.Assign(tags, tagMap(in.Tags))
	})
}

func (s *Service) deleteTags(_ wire.Caller, in *sdk.DeleteTagsInput) (*sdk.DeleteTagsOutput, error) {
	return &sdk.DeleteTagsOutput{}, s.retag(in.Resources, func(tags map[string]string) map[string]string {
		return lo.OmitBy(tags, func(key, value string) bool {
			matches := func(tag types.Tag) bool { return lo.FromPtr(tag.Key) == key && lo.FromPtrOr(tag.Value, value) == value }
			return !strings.HasPrefix(key, "aws:") && (len(in.Tags) == 0 || slices.ContainsFunc(in.Tags, matches))
		})
	})
}

func (s *Service) retag(ids []string, change func(map[string]string) map[string]string) error {
	var resources []tagged
	for _, id := range ids {
		resource, err := s.findTagged(id)
		if err != nil {
			return err
		}
		resources = append(resources, resource)
	}
	for _, resource := range resources {
		*resource.tags = change(*resource.tags)
	}
	return nil
}

func validateTags(tags map[string]string) error {
	if len(tags) > 50 {
		return wire.Errorf("TagLimitExceeded", "The maximum number of Tags for a resource has been reached.")
	}
	for key, value := range tags {
		if key == "" || strings.HasPrefix(key, "aws:") || utf8.RuneCountInString(key) > 128 || utf8.RuneCountInString(value) > 256 {
			return wire.Errorf("InvalidParameterValue", "Tag '%s' is invalid: a key has 1 to 128 characters and does not start with 'aws:', and a value has up to 256", key)
		}
	}
	return nil
}

func tagMap(tags []types.Tag) map[string]string {
	return lo.SliceToMap(tags, func(tag types.Tag) (string, string) { return lo.FromPtr(tag.Key), lo.FromPtr(tag.Value) })
}

func tagList(tags map[string]string) []types.Tag {
	return lo.Map(slices.Sorted(maps.Keys(tags)), func(key string, _ int) types.Tag { return types.Tag{Key: &key, Value: new(tags[key])} })
}

func tagsFor(resource types.ResourceType, specifications []types.TagSpecification) map[string]string {
	return tagMap(lo.FlatMap(specifications, func(s types.TagSpecification, _ int) []types.Tag {
		return lo.Ternary(s.ResourceType == resource, s.Tags, nil)
	}))
}
