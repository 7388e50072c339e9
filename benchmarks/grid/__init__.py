"""Every data call, through every interface, at three sizes and on awkward simulated inputs."""
