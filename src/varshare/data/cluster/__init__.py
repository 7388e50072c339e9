"""Sources whose parts are read by Dask workers. Only summaries and labels come back."""
