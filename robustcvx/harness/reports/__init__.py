"""Records → cases → panels of summed-up trials → tables, figures and one page."""
