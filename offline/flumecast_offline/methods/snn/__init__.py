"""The shallow network of Carter et al. (2021), section 3.4, which refines a linear method's coefficients."""
