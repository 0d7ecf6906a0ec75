"""The command line: one file a command. Each imports what is heavy only when it runs."""
