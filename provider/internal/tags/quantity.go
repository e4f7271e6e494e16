package tags

import (
	"errors"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// maxQuantity, 1Pi, can still be counted in thousandths.
const maxQuantity = 1 << 50

// plainQuantity is stricter than ParseQuantity, which reads "Gi" as zero and spends minutes on "1e-999999999".
var plainQuantity = regexp.MustCompile(`^\+?(\d+\.?\d*|\.\d+)([a-zA-Z]{0,2}|[eE][+-]?\d\d?)$`)

// Quantity reads how much of a resource a node has.
func Quantity(text string) (resource.Quantity, error) {
	if plainQuantity.MatchString(text) {
		if amount, err := resource.ParseQuantity(text); err == nil && amount.CmpInt64(maxQuantity) <= 0 {
			return amount, nil
		}
	}
	return resource.Quantity{}, errors.New("want a quantity from 0 to 1Pi, such as 4 or 16Gi")
}
