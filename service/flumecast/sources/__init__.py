"""Where `flumecast feed` gets its lines, and where it keeps samples until the server has them."""
