"""Dense genotypes: choosing, tuning and calibrating the evidence on held-out references."""
