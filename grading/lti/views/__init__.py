"""The pages for launches, registration and teachers."""
