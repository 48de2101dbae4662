"""Charts drawn with matplotlib, which is slow to import. Only `canvas.render` is called outside."""
