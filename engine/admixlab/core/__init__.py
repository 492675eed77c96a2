"""The data model: Study, Run, local ancestry, genotypes, genome, traits and settings."""
