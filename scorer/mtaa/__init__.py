"""Multi-Task Automated Assessment (Chen, Lan and Yuan, AIED 2024): heads and their training."""
