package groups

import (
	"reflect"
	"testing"
)

func TestACloneOfARosterSharesNothingThatChanges(t *testing.T) {
	var roster Roster
	for field, value := range reflect.ValueOf(&roster).Elem().Fields() {
		switch {
		case value.Kind() == reflect.Map:
			value.Set(reflect.MakeMap(field.Type))
			if reflect.ValueOf(roster.Clone()).FieldByIndex(field.Index).Pointer() == value.Pointer() {
				t.Errorf("%s is shared", field.Name)
			}
		case value.Kind() == reflect.Slice || value.Kind() == reflect.Pointer:
			t.Errorf("%s is of a kind that this test does not check", field.Name)
		}
	}
}
