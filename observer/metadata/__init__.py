"""What is known about the assets without measuring them."""
