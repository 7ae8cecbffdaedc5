package hosting

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/relay"
)

// limits is the value of --limit, which sets a relay's limits by name.
type limits struct {
	counts map[string]*int
	sizes  map[string]*int64
	given  map[string]bool
}

func newLimits(o *relay.Options) *limits {
	l := &o.Limits
	return &limits{
		counts: map[string]*int{
			"connections-per-address": &l.ConnectionsPerAddress, "anonymous-connections": &l.AnonymousConnections,
			"sign-in-seconds": &l.SignInSeconds, "anonymous-rate": &l.AnonymousRate, "account-rate": &l.AccountRate,
			"stranger-relay-rate": &l.StrangerRelayRate, "subscriptions": &l.Subscriptions,
		},
		sizes: map[string]*int64{
			"mailbox": &l.Mailbox, "mailbox-per-contact": &l.MailboxPerContact, "mailbox-strangers": &l.MailboxStrangers,
			"mailbox-per-stranger": &l.MailboxPerStranger, "mailbox-own": &l.MailboxOwn, "outgoing": &l.Outgoing,
			"max-upload": &o.MaxUpload, "upload-quota": &o.UploadQuota, "upload-space": &o.UploadSpace,
		},
		given: map[string]bool{},
	}
}

func (l *limits) String() string { return strings.Join(slices.Sorted(maps.Keys(l.given)), ",") }
func (*limits) Type() string     { return "NAME=VALUE" }

func (l *limits) Set(text string) error {
	name, value, _ := strings.Cut(text, "=")
	return l.set(settingName(name), strings.TrimSpace(value))
}

func (l *limits) set(name, value string) (err error) {
	l.given[name] = true
	switch count, size := l.counts[name], l.sizes[name]; {
	case count != nil:
		*count, err = strconv.Atoi(value)
		if err != nil || *count <= 0 {
			return fmt.Errorf("%s takes a whole number from 1", name)
		}
	case size != nil:
		*size = parseSize(value)
		if *size <= 0 {
			return fmt.Errorf(`%s takes a size such as "500 MiB"`, name)
		}
	default:
		names := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(l.counts)), maps.Keys(l.sizes))))
		return fmt.Errorf("there is no limit %.60q; there are %s", name, strings.Join(names, ", "))
	}
	return nil
}

// fill takes the limits of a settings file that no flag has given.
func (l *limits) fill(table map[string]any) error {
	byFlag := maps.Clone(l.given)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		value, err := scalar(table[key])
		if name := settingName(key); err == nil && !byFlag[name] {
			if l.given[name] {
				return errors.New(name + " is given twice")
			}
			err = l.set(name, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d{1,2})?) *(?:([kmgt])(i?)b?|b?)$`)

// parseSize reads bytes, with MB as 1,000,000 and MiB as 1,048,576. It returns 0 for anything else.
func parseSize(text string) int64 {
	match := sizePattern.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(match[1], 64) // the pattern has checked it
	if match[2] != "" {
		n *= math.Pow(map[string]float64{"": 1000, "i": 1024}[match[3]], float64(1+strings.Index("kmgt", match[2])))
	}
	if n > 1<<62 {
		return 0
	}
	return int64(n)
}
