"""The tool's side of LTI 1.3 Advantage."""
