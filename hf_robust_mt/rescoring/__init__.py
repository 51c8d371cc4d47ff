"""Better output from existing systems: n-best features, tuning, reranking, combination and unknown words."""
