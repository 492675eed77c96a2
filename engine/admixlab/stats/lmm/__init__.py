"""The linear mixed model: y = X b + g + e, where g has covariance in proportion to a kinship.

`reml` has its likelihood, for data rotated until the kinship is diagonal. Each form of kinship only supplies
that rotation: `spectrum` for a `low_rank` one, `grm` for SNPs, `families` for a sparse one, and
`stats.polygenic` for that of the predictors being tested. No rotation serves several kinships at once, so
`components` fits those by Fisher scoring.
"""
