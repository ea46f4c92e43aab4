package measurement

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/karpenter-lifecycle/karpenter-lifecycle/pkg/apis/v1alpha1"
)

const (
	defaultInterval    = time.Minute
	defaultMaxFailures = 3
	// minInterval is the precision of a time in a status, by which Fold tells measurements apart.
	minInterval = time.Second
	maxInterval = time.Hour
)

// Interval is the time between the measurements of a valid check.
func Interval(check v1alpha1.HealthCheck) time.Duration {
	interval, _ := check.Interval.Parse()
	return cmp.Or(interval, defaultInterval)
}

func maxFailures(check v1alpha1.HealthCheck) int32 {
	return cmp.Or(check.MaxFailures, defaultMaxFailures)
}

// ValidateAll returns the first fault in a list of checks.
func ValidateAll(checks []v1alpha1.HealthCheck) error {
	for i, check := range checks {
		if slices.ContainsFunc(checks[:i], func(other v1alpha1.HealthCheck) bool { return other.Name == check.Name }) {
			return fmt.Errorf("checks[%d].name: %q is used twice; give each check its own name", i, check.Name)
		}
		if err := Validate(check); err != nil {
			return fmt.Errorf("checks[%d].%w", i, err)
		}
	}
	return nil
}

// Validate returns a check's first fault, starting with the path of its field.
func Validate(check v1alpha1.HealthCheck) error {
	interval, err := check.Interval.Parse()
	switch {
	case check.Name == "":
		return errors.New("name: it is empty; give the check a name")
	case err != nil, check.Interval != "" && (interval < minInterval || interval > maxInterval):
		return fmt.Errorf("interval: %.40q is not a duration from 1s to 1h; write one like 30s or 1m", check.Interval)
	case check.MaxFailures < 0:
		return fmt.Errorf("maxFailures: %d is negative; write 1 or more", check.MaxFailures)
	}
	return validateSource(check)
}

func validateSource(check v1alpha1.HealthCheck) error {
	switch sources := lo.Count([]bool{check.Prometheus != nil, check.HTTP != nil, check.CloudWatch != nil}, true); {
	case sources != 1:
		return fmt.Errorf("prometheus, http, cloudWatch: %d are given; give exactly one", sources)
	case check.Prometheus != nil:
		return within("prometheus", validatePrometheus(*check.Prometheus))
	case check.HTTP != nil:
		return within("http", validateURL(check.HTTP.URL))
	case len(check.CloudWatch.AlarmNames) == 0, slices.Contains(check.CloudWatch.AlarmNames, ""):
		return errors.New("cloudWatch.alarmNames: a name is missing; list the alarms by name")
	}
	return nil
}

func within(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s.%w", field, err)
}

// validateURL never repeats the URL, which may hold a credential.
func validateURL(text string) error {
	parsed, err := url.Parse(text)
	switch {
	case err != nil, parsed.Scheme != "http" && parsed.Scheme != "https", parsed.Hostname() == "":
		return errors.New("url: it is not an HTTP URL; write one like http://name.namespace:9090")
	case parsed.User != nil:
		return errors.New("url: it holds a user name or password; remove that, and put a token in the Secret that secretRef names")
	}
	return nil
}

func validatePrometheus(check v1alpha1.PrometheusCheck) error {
	_, _, err := Bounds(check)
	if check.SigV4 != nil && check.SigV4.Region == "" {
		err = errors.New("sigv4.region: it is empty; give the workspace's region")
	}
	return cmp.Or(validateURL(check.URL), validateQuery(check.Query), err)
}

// Bounds returns the lowest and highest values that pass. One that is not given is infinite.
func Bounds(check v1alpha1.PrometheusCheck) (lowest, highest float64, err error) {
	lowest, minErr := parseThreshold("min", check.Min, math.Inf(-1))
	highest, maxErr := parseThreshold("max", check.Max, math.Inf(1))
	switch {
	case minErr != nil || maxErr != nil:
		err = cmp.Or(minErr, maxErr)
	case check.Min == "" && check.Max == "":
		err = errors.New("max: neither it nor min is given, so the check could never fail; give one or both")
	case lowest > highest:
		err = fmt.Errorf("min: %g is above max %g, so the check could never pass; swap them", lowest, highest)
	}
	return lowest, highest, err
}

func parseThreshold(field string, threshold v1alpha1.Threshold, unset float64) (float64, error) {
	if threshold == "" {
		return unset, nil
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(string(threshold)), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, fmt.Errorf("%s: %.40q is not a number; write one like 0.01, without a unit", field, threshold)
	}
	return value, nil
}
