"""From a peak to its variants: this joins the scans of `mapping` to the alleles of `variants`."""
