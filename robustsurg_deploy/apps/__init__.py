"""The Gradio page and its script."""
