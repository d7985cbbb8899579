"""Named, frozen versions of a dataset or batch, and who may have them."""
