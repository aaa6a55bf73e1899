"""Networks, trained with JAX. They are imported only when one is trained."""
