"""Variants by ancestry: association, fine-mapping and scores."""
