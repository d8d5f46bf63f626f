package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/flint-operator/flint-operator/api/v1alpha1"
	"github.com/flint-operator/flint-operator/internal/visible"
)

// quantityJSON matches a quantity that parses, and quickly: the time that takes
// grows with the exponent's value.
var quantityJSON = regexp.MustCompile(`^([0-9]{1,19}|"\+?([0-9]{1,19}(\.[0-9]{0,19})?|\.[0-9]{1,19})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?")$`)

// checkPlacement refuses what the schemas of Kubernetes' own types let through
// and Go cannot decode. Once stored, one such binding would stop every watch of
// bindings in the cluster, and with them every revocation.
func checkPlacement(raw []byte) error {
	var part struct {
		Spec struct {
			v1alpha1.Placement
			// Resources hides the field of Placement, so that no quantity is parsed.
			Resources map[string]map[string]json.RawMessage `json:"resources"`
		} `json:"spec"`
	}
	err := json.Unmarshal(raw, &part)
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s holds a value of the wrong type or size (%.40s); it must fit %s",
			strings.Replace(misfit.Field, "Placement.", "", 1), misfit.Value, misfit.Type)
	}
	for kind, quantities := range part.Spec.Resources {
		for name, quantity := range quantities {
			if !quantityJSON.Match(quantity) {
				return fmt.Errorf(`spec.resources.%s.%.80s is %.40s; write a quantity such as 500m, "0.5" or 256Mi`,
					kind, visible.Line(name), visible.Line(string(quantity)))
			}
		}
	}
	return err
}
