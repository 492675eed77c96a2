"""Heritability from local ancestry (Zaitlen et al. 2014), and from SNPs beside it."""
