"""Reference haplotypes, and mosaics of them whose ancestry is known."""
