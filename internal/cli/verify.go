package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flint-operator/flint-operator/internal/cli/gitfile"
)

func (p *plugin) verifyCommand() *cobra.Command {
	var verifier gitfile.Verifier
	cmd := &cobra.Command{
		Use:   "verify PATH...",
		Short: "Check exported files, offline",
		Long: "Check that the name, digest and code of each ApprovalRequest agree, and that the file\n" +
			"hides nothing from a reviewer. It needs no cluster. PATH is a file, a folder, or - for\n" +
			"stdin. Each fault is printed as FILE:LINE: MESSAGE.",
		Example: "  kubectl flint verify approvals",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			files, faults := 0, 0
			err := gitfile.Walk(paths, p.In, func(file *gitfile.File) error {
				files++
				for _, fault := range verifier.Check(file) {
					say(p.ErrOut, "%v", fault)
					if !fault.Warning {
						faults++
					}
				}
				return nil
			})
			switch {
			case err != nil:
				return err
			case faults > 0:
				return exit(exitError, "found %s in %s", plural(faults, "fault"), plural(files, "file"))
			case verifier.Requests == 0 && !slices.ContainsFunc(paths, isFolder):
				// A failed export leaves an empty file. A folder is empty once its last grant is taken back.
				return fmt.Errorf("there is no ApprovalRequest in %s", strings.Join(paths, ", "))
			}
			say(p.Out, "Verified %s in %s.", plural(verifier.Requests, "request"), plural(files, "file"))
			return nil
		},
	}
	cmd.Flags().BoolVar(&verifier.Kustomize, "kustomize", false, "Also fail on control characters that kustomize and Flux cannot carry")
	return cmd
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
