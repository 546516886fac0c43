"""HTTP and WebSocket for other programs. Needs no Gradio."""
