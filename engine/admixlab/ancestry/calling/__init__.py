"""Calling a cohort block by block, given what the chains found in a sample of it, which may be everyone."""
