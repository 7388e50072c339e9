"""Every data call, through every interface, on simulated inputs of three sizes and on real tables."""
