"""What the cohort itself shows of its ancestries: one that has no reference, or a poor one."""
