package commands

import "github.com/spf13/cobra"

func codecCheck(h *host) *cobra.Command { return &cobra.Command{Use: "check"} }
