"""One file for each view. A view only looks at the workbench and sets its parameters."""
