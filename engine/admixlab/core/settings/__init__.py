"""The settings of each command. Nothing in this package imports numpy, so that the help is instant."""
