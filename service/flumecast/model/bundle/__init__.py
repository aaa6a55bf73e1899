"""What a trained model stores."""
