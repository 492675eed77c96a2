"""Meta-analysis of cohorts' scans or heritability."""
