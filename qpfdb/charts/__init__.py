"""Charts and the report page. The only place that imports plotly."""
