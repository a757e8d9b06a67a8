"""What the Keras models share: the backend, the training loop and storage."""
