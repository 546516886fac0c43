"""The routes behind the page. Frames bypass Gradio's queue, which cannot carry 25 a second."""
