"""The command line. Only what a command needs is imported, and only once it is chosen."""
