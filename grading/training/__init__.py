"""Model versions, training data, training runs and promotions."""
