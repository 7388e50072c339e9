"""How close `explain` comes to shares that are known, on simulated populations."""
