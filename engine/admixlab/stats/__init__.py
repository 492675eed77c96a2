"""Statistics, each written once. Nothing here knows an ancestry or a file."""
