package autoscaling

import (
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/test/pkg/aws/internal/wire"
)

// GroupNameTagKey is on every instance that a group launches.
const GroupNameTagKey = "aws:autoscaling:groupName"

const resourceType = "auto-scaling-group"

// PropagatedTags returns tags for a group that its instances get too.
func PropagatedTags(tags map[string]string) []types.Tag {
	return lo.Map(slices.Sorted(maps.Keys(tags)), func(key string, _ int) types.Tag {
		return types.Tag{Key: &key, Value: new(tags[key]), PropagateAtLaunch: new(true)}
	})
}

func (g *group) tags() map[string]string {
	return lo.SliceToMap(g.config.Tags, func(tag types.TagDescription) (string, string) { return *tag.Key, *tag.Value })
}

func (g *group) instanceTags() map[string]string {
	tags := map[string]string{GroupNameTagKey: g.name}
	for _, tag := range g.config.Tags {
		if *tag.PropagateAtLaunch {
			tags[*tag.Key] = *tag.Value
		}
	}
	return tags
}

func (g *group) putTag(tag types.Tag) {
	g.deleteTag(tag)
	g.config.Tags = append(g.config.Tags, types.TagDescription{
		Key: tag.Key, Value: new(lo.FromPtr(tag.Value)), PropagateAtLaunch: new(lo.FromPtr(tag.PropagateAtLaunch)),
		ResourceId: &g.name, ResourceType: new(resourceType),
	})
}

func (g *group) deleteTag(tag types.Tag) {
	g.config.Tags = lo.Reject(g.config.Tags, func(old types.TagDescription, _ int) bool { return *old.Key == *tag.Key })
}

func (s *Service) putTags(_ wire.Caller, in *sdk.CreateOrUpdateTagsInput) (*sdk.CreateOrUpdateTagsOutput, error) {
	if slices.ContainsFunc(in.Tags, func(tag types.Tag) bool { return tag.PropagateAtLaunch == nil }) {
		return nil, invalid("Incomplete tags information for these tags: PropagateAtLaunch is required")
	}
	return &sdk.CreateOrUpdateTagsOutput{}, s.retag(in.Tags, (*group).putTag)
}

func (s *Service) deleteTags(_ wire.Caller, in *sdk.DeleteTagsInput) (*sdk.DeleteTagsOutput, error) {
	return &sdk.DeleteTagsOutput{}, s.retag(in.Tags, (*group).deleteTag)
}

func (s *Service) retag(tags []types.Tag, change func(*group, types.Tag)) error {
	if err := validateTags(tags); err != nil {
		return err
	}
	for _, tag := range tags {
		if lo.FromPtr(tag.ResourceType) != resourceType {
			return invalid("The ResourceType of a tag must be %s", resourceType)
		}
		if _, err := s.find(lo.FromPtr(tag.ResourceId)); err != nil {
			return err
		}
	}
	for _, tag := range tags {
		change(s.groups[*tag.ResourceId], tag)
	}
	return nil
}

func validateTags(tags []types.Tag) error {
	for _, tag := range tags {
		key := lo.FromPtr(tag.Key)
		if key == "" || strings.HasPrefix(key, "aws:") || lo.RuneLength(key) > 128 || lo.RuneLength(lo.FromPtr(tag.Value)) > 256 {
			return invalid("Tag '%s' is invalid: a key has 1 to 128 characters and does not start with 'aws:', and a value has up to 256", key)
		}
	}
	return nil
}
