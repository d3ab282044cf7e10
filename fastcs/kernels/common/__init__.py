"""What the learners' kernels share: sorting, partitioning, entropy and walking a tree."""
