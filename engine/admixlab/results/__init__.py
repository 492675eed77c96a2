"""What applies to the results of every analysis."""
