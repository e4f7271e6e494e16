package ledger

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/cespare/xxhash/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Label is on every ConfigMap of the shared state. The watch that feeds a Store selects by it.
const Label = "shardscaler.dev/state"

const (
	formatKey = "format"
	stateKey  = "state.json"

	assignmentName = "shardscaler-assignment"
	ordersName     = "shardscaler-orders"
	drainsName     = "shardscaler-drains"
	settingsName   = "shardscaler-settings"
	setupName      = "shardscaler-setup"
	historyName    = "shardscaler-history"
	standbyName    = "shardscaler-standby"
	pricesName     = "shardscaler-prices"
	recordPrefix   = "shardscaler-group-"

	// maxSize leaves a little of a ConfigMap's 1 MiB for the keys.
	maxSize = 1000 << 10
)

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// recordName is readable where the group's ID allows, and unique by its hash.
func recordName(group string) string {
	readable := unsafeInName.ReplaceAllString(strings.ToLower(group), "-")
	readable = readable[max(0, len(readable)-60):]
	name := fmt.Sprintf("%s-%012x", strings.Trim(readable, "-"), xxhash.Sum64String(group)>>16)
	return recordPrefix + strings.TrimPrefix(name, "-")
}

// formatOf returns the format in which an object is written. Each object has its own, because
// a replica stops the work that depends on an object whose format it does not know.
func formatOf(name string) string {
	if name == drainsName {
		return "2"
	}
	return "1"
}

func encode[T any](name string, value *T) (*corev1.ConfigMap, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", name, err)
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s would take %d KiB, and a ConfigMap holds %d", name, len(text)>>10, maxSize>>10)
	}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{Label: "true"}},
		Data:       map[string]string{formatKey: formatOf(name), stateKey: string(text)},
	}, nil
}

func decode[T any](stored *corev1.ConfigMap) (*T, error) {
	format, text := stored.Data[formatKey], []byte(stored.Data[stateKey])
	value := new(T)
	var err error
	switch drains, isDrains := any(value).(*Drains); {
	case format == formatOf(stored.Name):
		err = json.Unmarshal(text, value)
	case format == "1" && isDrains:
		err = migrateDrains(text, drains)
	default:
		return nil, fmt.Errorf("ConfigMap %s has format %q, and this version writes %q", stored.Name, format, formatOf(stored.Name))
	}
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s is corrupt: %w", stored.Name, err)
	}
	if record, ok := any(value).(*Record); ok && record.ReadError == standbyReadError {
		record.UnreadInStandby = true
	}
	return value, nil
}

// standbyReadError must not be reworded: versions that lack Record.UnreadInStandby write and read this text in its place.
const standbyReadError = "not read while Cluster Autoscaler runs"

// load decodes a ConfigMap into its place in the state; nil stands for a missing one.
func (s *State) load(name string, stored *corev1.ConfigMap) {
	var err error
	switch {
	case name == assignmentName:
		err = loadInto(&s.Assignment, stored)
	case name == ordersName:
		err = loadInto(&s.Orders, stored)
	case name == drainsName:
		if stored == nil && s.Drains != nil {
			s.DeletedWatermarks = s.Drains.Watermarks
		}
		err = loadInto(&s.Drains, stored)
	case name == settingsName:
		err = loadInto(&s.Settings, stored)
	case name == setupName:
		err = loadInto(&s.Setup, stored)
	case name == historyName:
		err = loadInto(&s.History, stored)
	case name == standbyName:
		err = loadInto(&s.Standby, stored)
	case name == pricesName:
		err = loadInto(&s.Prices, stored)
	case strings.HasPrefix(name, recordPrefix):
		err = s.loadRecord(name, stored)
	}
	delete(s.Unreadable, name)
	if err != nil {
		s.Unreadable[name] = err
	}
}

func (s *State) loadRecord(name string, stored *corev1.ConfigMap) error {
	var record *Record
	err := loadInto(&record, stored)
	maps.DeleteFunc(s.DeletedRecords, func(group string, _ *Record) bool { return stored != nil && recordName(group) == name })
	if record != nil && recordName(record.Group) == name {
		s.Records[record.Group] = record
		return nil
	}
	for group, last := range s.Records {
		if recordName(group) != name {
			continue
		}
		delete(s.Records, group)
		if stored == nil {
			s.DeletedRecords[group] = last
		}
	}
	if record != nil {
		return fmt.Errorf("ConfigMap %s holds the record of another group, %q", name, record.Group)
	}
	return err
}

func loadInto[T any](place **T, stored *corev1.ConfigMap) (err error) {
	*place = nil
	if stored != nil {
		*place, err = decode[T](stored)
	}
	return err
}
