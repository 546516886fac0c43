"""The Gradio page, its scripts, and its own routes and visits."""
