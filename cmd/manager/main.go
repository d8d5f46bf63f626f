// Command manager runs flint-operator's controllers and admission webhooks.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/flint-operator/flint-operator/internal/manager"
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
		fmt.Println(version.String())
		return
	}

	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(-*verbosity)}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	if err := manager.Run(signals.SetupSignalHandler(), config.GetConfigOrDie(), logger, options); err != nil {
		logger.Error(err, "The manager has stopped")
		os.Exit(1)
	}
}
