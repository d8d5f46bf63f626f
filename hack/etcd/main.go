// Command etcd is upstream etcd, built from source for the tests and the
// development cluster. conda-forge's etcd is too old for streaming lists, and
// "go install" refuses etcd's own module because of its replace lines.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() { etcdmain.Main(os.Args) }
