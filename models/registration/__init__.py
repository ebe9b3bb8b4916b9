"""Registration of two images that share a grid. Lengths are in voxels, and every function runs on any device."""
