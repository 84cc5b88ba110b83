package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/internal/forge"
	"sluice/reconciler"
)

// forgeFlags say which forge the repository is on, where its URL does not.
type forgeFlags struct {
	kind   *string
	server string
}

func (f *forgeFlags) register(cmd *cobra.Command) {
	f.kind = choiceFlag(cmd.Flags(), "forge", "", "with --commit-status or --propose, the `kind` of forge, if its host does not tell", "",
		string(forge.GitHub), string(forge.GitLab), string(forge.Gitea))
	forgeURLFlag(cmd, &f.server)
}

func (f *forgeFlags) client(repository reconciler.Repository) (*forge.Client, error) {
	project, err := forge.ProjectAt(repository.URL, forge.Kind(*f.kind), f.server)
	if err != nil {
		return nil, err
	}
	token := cmp.Or(os.Getenv("SLUICE_FORGE_TOKEN"), repository.Token)
	if token == "" {
		return nil, errors.New("it needs a token for the forge: set SLUICE_FORGE_TOKEN")
	}
	return forge.NewClient(project, token)
}
