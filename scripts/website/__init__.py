"""What this project adds to `nbdev-docs`. pyproject.toml and nbs/_quarto.yml name the steps."""
