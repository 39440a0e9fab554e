"""The browser's table. Its pages, scripts and styles are in `static/`, and need no build step."""
