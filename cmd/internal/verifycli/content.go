package verifycli

import (
	"errors"
	"iter"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/check"
)

func contentForm(program string) *cobra.Command {
	cmd := &cobra.Command{
		Use: "content-artifact BODY --manifest MANIFEST", Short: "Check a file against its content manifest", Args: cobra.ExactArgs(1),
		Example: "  " + program + " content-artifact export.json --manifest manifest.json --expect audit-trail",
	}
	manifest := cmd.Flags().String("manifest", "", "the manifest: a `FILE`, or the value of its HTTP header")
	_ = cmd.MarkFlagRequired("manifest")
	return form(cmd, func(f *Flags, args []string) error {
		if f.options.Content != "" {
			return errors.New("in this form BODY is the content; leave --content out")
		}
		// In this form --expect names the type of the content.
		f.options.Content, f.options.ArtifactType, f.options.Expect = args[0], f.options.Expect, "content-artifact"
		return f.verify(cmd, func(v *chit.Verifier) iter.Seq[chit.Result] {
			if _, err := os.Stat(*manifest); err != nil && check.TypeContentArtifact.Kind().Text([]byte(*manifest)) {
				return v.Reader("--manifest", strings.NewReader(*manifest))
			}
			return inputs(cmd, v, []string{*manifest})
		})
	})
}
