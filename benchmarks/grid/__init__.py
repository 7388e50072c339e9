"""Every data call, through every interface, on simulated inputs and on real tables."""
