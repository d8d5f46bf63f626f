// Command manager runs flint-operator's controllers and admission webhooks.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/flint-operator/flint-operator/internal/manager"
	"github.com/flint-operator/flint-operator/internal/startup"
	"github.com/flint-operator/flint-operator/internal/version"
)

func main() {
	var options manager.Options
	options.AddFlags(pflag.CommandLine)
	pflag.CommandLine.AddGoFlagSet(flag.CommandLine) // --kubeconfig
	verbosity := pflag.IntP("verbosity", "v", 0, "How much to log, from 0 up.")
	showVersion := pflag.Bool("version", false, "Print the version and exit.")
	pflag.Parse()
	if *showVersion {
		fmt.Println("manager", version.String())
		return
	}

	logger := logr.FromSlogHandler(startup.Log(*verbosity))
	if err := manager.Run(signals.SetupSignalHandler(), config.GetConfigOrDie(), logger, options); err != nil {
		logger.Error(err, "The manager has stopped")
		os.Exit(1)
	}
}
