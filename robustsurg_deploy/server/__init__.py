"""The HTTP routes and their visitors. Needs no Gradio."""
