"""Training of the LSTM models."""
