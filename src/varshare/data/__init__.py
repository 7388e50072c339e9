"""Any source in; batches of typed, complete columns out, with an account of what was read."""
