name: noise-floor
hypothesis: Two identical arms show no difference.
