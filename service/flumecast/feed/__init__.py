"""What `flumecast feed` does with samples: keeps them on disk, paces them and sends them."""
