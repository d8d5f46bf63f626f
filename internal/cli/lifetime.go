package cli

import (
	"errors"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// lifetime is the value of --for: a Go duration, with days. Zero is for ever.
type lifetime time.Duration

var leadingDays = regexp.MustCompile(`^(\d{1,4})d(\d.*)?$`)

func (l *lifetime) Set(text string) error {
	var days time.Duration
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		hours, _ := time.ParseDuration(match[1] + "h")
		days, text = 24*hours, "0s"+match[2]
	}
	rest, err := time.ParseDuration(text)
	if err != nil || days+rest < time.Second {
		return errors.New("must be a duration of 1s or more, such as 30m, 24h or 7d")
	}
	*l = lifetime(days + rest)
	return nil
}

func (l *lifetime) String() string {
	if *l == 0 {
		return ""
	}
	return time.Duration(*l).String()
}

func (l *lifetime) Type() string { return "duration" }

// end is when an approval that starts now ends, or nil.
func (l lifetime) end() *metav1.Time {
	if l == 0 {
		return nil
	}
	return &metav1.Time{Time: time.Now().Add(time.Duration(l)).Truncate(time.Second)}
}
