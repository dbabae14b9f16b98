"""Integration for platforms without LTI: service tokens for submitting, and signed webhooks."""
