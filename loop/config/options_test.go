package config

import (
	"reflect"
	"strings"
	"testing"
)

// Without a key of its own, a field that is renamed would silently get its default in the commands.
func TestEveryStoredOptionHasAJSONKey(t *testing.T) {
	var check func(path string, typ reflect.Type)
	check = func(path string, typ reflect.Type) {
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			check(path, typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key == "" {
					t.Errorf("%s.%s has no JSON key", path, field.Name)
				}
				check(path+"."+field.Name, field.Type)
			}
		default:
		}
	}
	check("Options", reflect.TypeFor[Options]())
}
