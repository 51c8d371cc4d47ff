"""The `robust-mt` command: one module per subcommand, imported on dispatch."""
