preset: paper  # named, since a login node without a GPU would choose quick
