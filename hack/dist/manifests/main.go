// Command manifests turns config/default, the one source of the installation, into what users
// install: install.yaml on standard output, or with -chart the generated files of the Helm chart.
package main

//go:generate go run . -config ../../../config/default -chart ../../../charts/flint-operator

import (
	"flag"
	"fmt"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// configImage is what config/ calls the operator's image.
const configImage = "flint-operator:dev"

type object = unstructured.Unstructured

func main() {
	config := flag.String("config", "config/default", "the kustomization to read")
	image := flag.String("image", configImage, "the operator's image in install.yaml")
	chart := flag.String("chart", "", "write the templates and values of the chart in this folder")
	flag.Parse()

	objects, err := load(*config)
	switch {
	case err != nil:
	case *chart != "":
		err = writeChart(*chart, objects)
	default:
		_, err = fmt.Print(strings.ReplaceAll(documents(objects...), configImage, *image))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "manifests:", err)
		os.Exit(1)
	}
}

// load returns the objects in the order that the kustomization asks for.
func load(dir string) ([]*object, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	resources, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, err
	}
	var objects []*object
	for _, resource := range resources.Resources() {
		text, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		var o object
		if err := o.UnmarshalJSON(text); err != nil {
			return nil, fmt.Errorf("%s: %w", resource.CurId(), err)
		}
		objects = append(objects, &o)
	}
	return objects, nil
}

func documents(objects ...*object) string {
	var text strings.Builder
	for _, o := range objects {
		text.WriteString("---\n" + toYAML(o.Object))
	}
	return text.String()
}

func toYAML(value any) string {
	text, err := yaml.Marshal(value)
	if err != nil {
		panic(err) // Every value here was read from YAML.
	}
	return string(text)
}
