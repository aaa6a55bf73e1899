"""The default method: the conditional mean of all modes given recent samples, and a network on what that misses."""
