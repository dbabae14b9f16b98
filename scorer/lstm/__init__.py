"""The dual-input LSTM of Mammadov and Sultanli, with its baselines. See docs/training.md."""
