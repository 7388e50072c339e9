"""What the calls share: the opener, the refusals, and the steps that several take."""
