"""The source's own programs, their subcommands and their flags."""
