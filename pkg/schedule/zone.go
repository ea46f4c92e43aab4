package schedule

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"k8s.io/utils/lru"
)

const maxZoneLength = 64

var (
	zoneWord = regexp.MustCompile(`[a-z]+`)
	// loadedZones saves each window from reading, and keeping, a copy of its zone's rules.
	loadedZones = lru.New(1024)
)

func loadZone(timeZone string) (*time.Location, error) {
	const help = "write an IANA name such as Europe/Berlin, America/New_York or UTC"
	if len(timeZone) > maxZoneLength {
		return nil, fmt.Errorf("a time zone has at most %d characters; %s", maxZoneLength, help)
	}
	name := strings.Join(strings.Fields(timeZone), "_")
	switch strings.ToUpper(name) {
	case "LOCAL", "LOCALTIME":
		return nil, fmt.Errorf("time zone %q depends on where the controller runs; %s", timeZone, help)
	case "EST", "MST":
		return nil, fmt.Errorf("time zone %q does not follow daylight saving, as most places that use it do; %s", timeZone, help)
	}
	loaded, _ := loadedZones.Get(name)
	if zone, ok := loaded.(*time.Location); ok {
		return zone, nil
	}
	for _, spelling := range []string{name, titleCase(name), strings.ToUpper(name)} {
		if zone, err := time.LoadLocation(spelling); err == nil {
			loadedZones.Add(name, zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf("time zone %q is unknown; %s", timeZone, help)
}

func titleCase(name string) string {
	return zoneWord.ReplaceAllStringFunc(strings.ToLower(name), func(word string) string {
		if word == "us" || word == "utc" || word == "gmt" {
			return strings.ToUpper(word)
		}
		return strings.ToUpper(word[:1]) + word[1:]
	})
}
