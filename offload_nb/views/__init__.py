"""Text, HTML and widgets. Bokeh and ipywidgets are imported only when something is drawn."""
