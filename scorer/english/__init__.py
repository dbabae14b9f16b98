"""English lexical resources for marks, comments and advisories. None requires a model."""
